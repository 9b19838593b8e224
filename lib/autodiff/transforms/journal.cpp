#include "autodiff/transforms/journal.hpp"

#include <algorithm>
#include <deque>

#include "core/fail.hpp"
#include "dispatch/variable_state.hpp"

namespace tapegrad::detail {

class Journal::Writer final : public Interceptor {
 public:
  explicit Writer(Journal& journal) : journal_(journal) {}

  Reading read(const Variable& variable) override {
    if (is_aside()) return Interceptor::read(variable);
    return journal_.reads_.emplace_back(Read{id_of(state_of(variable).key), Interceptor::read(variable)}).reading;
  }

  StreamPosition draw(const std::function<StreamPosition()>& advance) override {
    if (is_aside()) return Interceptor::draw(advance);
    return journal_.draws_.emplace_back(Interceptor::draw(advance));
  }

 private:
  Journal& journal_;
};

class Journal::Reader final : public Interceptor {
 public:
  Reader(const Journal& journal, std::string_view op)
      : journal_(journal), op_(op), unread_(journal.reads_.begin(), journal.reads_.end()) {}

  Reading read(const Variable& variable) override {
    if (is_aside()) return Interceptor::read(variable);
    // Threads may read in another order, and a variable that the function makes is another one each time.
    auto next = std::ranges::find(unread_, id_of(state_of(variable).key), &Read::key);
    if (next == unread_.end()) next = unread_.begin();
    if (next == unread_.end() || next->reading.value.shape() != variable.shape() ||
        next->reading.value.dtype() != variable.dtype()) {
      refuse(message("read ", describe(variable), " out of turn"));
    }
    const Reading reading = next->reading;
    unread_.erase(next);
    return reading;
  }

  StreamPosition draw(const std::function<StreamPosition()>& advance) override {
    if (is_aside()) return Interceptor::draw(advance);
    if (draws_ == journal_.draws_.size()) refuse("drew more random numbers");
    return journal_.draws_[draws_++];
  }

  bool allows_updates() const override { return false; }

  void finish() const {
    if (!unread_.empty()) refuse("read fewer variables");
    if (draws_ < journal_.draws_.size()) refuse("drew fewer random numbers");
  }

 private:
  [[noreturn]] void refuse(std::string_view difference) const {
    fail<GradientError>(op_, "when it was run again, the function ", difference,
                        ". It must do the same each time for the same arguments.");
  }

  const Journal& journal_;
  std::string_view op_;
  std::deque<Read> unread_;
  std::size_t draws_ = 0;
};

void Journal::record(const std::function<void()>& action) {
  settings_ = ThreadSettings::current();
  Writer writer(*this);
  action();
}

void Journal::replay(std::string_view op, const std::function<void()>& action) const {
  const ThreadSettings::Restored settings(settings_, ThreadSettings::OwnOverrides::hidden);
  Reader reader(*this, op);
  action();
  reader.finish();
}

}  // namespace tapegrad::detail
