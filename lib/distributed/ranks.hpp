// A communicator, and the roll call that begins every collective.
//
// A roll call is an all-gather of what each rank is about to do. It turns mismatched calls, or a failure on one rank,
// into an error on all ranks instead of a deadlock.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <tapegrad/distributed.hpp>

namespace tapegrad::detail {

/// What a rank is about to do.
enum class Intent : std::uint8_t {
  barrier,
  broadcast,
  all_reduce,
  all_gather,
  save,
  restore,
  step,
  finish_step,
  fail,
  leave,
};

/// The `PeerError` of a roll call. Every rank throws it at the same point, so it need not be reported to the others.
class SharedError : public distributed::PeerError {
 public:
  using PeerError::PeerError;
};

/// The arguments of a collective that the ranks must agree on. They compare `hash`, and `lines` describes the arguments
/// for the error if the hashes differ.
struct CollectiveSignature {
  std::uint64_t hash = 0;
  std::function<std::vector<std::string>()> lines = {};

  void mix(std::uint64_t value) { hash = (hash ^ value) * 0x9E3779B97F4A7C15 + (hash >> 29U) + 1; }

  /// Adds a number that must be equal on all ranks. `words` introduce it in the error.
  void require(const char* words, std::int64_t number) {
    mix(static_cast<std::uint64_t>(number));
    lines = [earlier = std::move(lines), words, number] {
      std::vector<std::string> all = earlier();
      all.push_back(words + std::to_string(number));
      return all;
    };
  }
};

class Ranks {
 public:
  /// `MPI_COMM_WORLD`, once MPI is started.
  static MPI_Comm whole_job();

  explicit Ranks(MPI_Comm communicator);
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  ~Ranks() = default;

  int rank() const { return rank_; }
  int size() const { return size_; }
  bool has_ended() const { return !ended_.empty(); }
  /// Whether an MPI call has failed. Messages may then still be in flight that nobody will wait for.
  bool is_broken() const { return is_broken_; }
  MPI_Comm communicator() const { return communicator_; }

  /// Checks the status that an MPI call returned. A failure throws, and ends the World.
  void check(int status) const;

  /// Returns each rank's `number`. Throws a `SharedError` on all ranks if their intents or signatures differ.
  std::vector<double> roll_call(Intent intent, const CollectiveSignature& signature = {}, double number = 0);

  /// Runs `work`. If it throws anything but a `SharedError`, the other ranks get an error at their next roll call.
  template <class Work>
  auto reporting_failure(const Work& work) {
    reported_ = nullptr;
    return with_failures(work, &Ranks::report_failure);
  }

  /// Runs `work`, whose messages the other ranks are already waiting for, so that a failure cannot be reported to them.
  /// Any exception but a `SharedError` or a failure of MPI aborts the job.
  template <class Work>
  auto aborting_on_failure(const Work& work) {
    return with_failures(work, &Ranks::abort);
  }

  /// Logs the cause, and aborts the job. If MPI has failed, it does nothing, and `leave` handles the abort.
  void abort(const std::string& cause);

  /// Tells the other ranks, in one last roll call, that this one is leaving. If it is `failing` and they do not join
  /// that roll call soon, the job is aborted when this process exits.
  void leave(bool failing) noexcept;

 private:
  struct Announcement {
    std::uint64_t intent;
    std::uint64_t hash;
    double number;
  };

  template <class Work>
  auto with_failures(const Work& work, void (Ranks::*handle)(const std::string& cause)) {
    try {
      return work();
    } catch (const SharedError&) {
      throw;
    } catch (const std::exception& error) {
      (this->*handle)(error.what());
      throw;
    } catch (...) {
      (this->*handle)("an exception of unknown type");
      throw;
    }
  }

  void check_thread() const;
  void check_thread_count();
  bool exchange(const Announcement& own, bool times_out = false);
  std::vector<std::string> exchange_texts(const std::string& own);
  const Announcement* find(Intent intent) const;
  /// Returns whether the other ranks have received the notice.
  bool announce_leaving(bool failing);
  void report_failure(const std::string& cause);

  MPI_Comm communicator_ = MPI_COMM_NULL;
  int rank_ = 0, size_ = 1;
  int thread_level_ = MPI_THREAD_SINGLE;
  Announcement own_ = {};
  std::vector<Announcement> announcements_;
  std::exception_ptr reported_;
  /// Why there can be no more roll calls, or empty while there can.
  mutable std::string ended_;
  mutable bool is_broken_ = false;
};

}  // namespace tapegrad::detail
