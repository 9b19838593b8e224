#include "dispatch/thread_context.hpp"

#include <algorithm>
#include <atomic>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <unordered_set>
#include <variant>
#include <vector>

#include <tapegrad/dispatch/thread_context.hpp>

#include "core/fail.hpp"
#include "core/finally.hpp"
#include "dispatch/interceptor.hpp"
#include "dispatch/override.hpp"
#include "dispatch/stored_application.hpp"
#include "dispatch/strays.hpp"
#include "dispatch/variable_state.hpp"

namespace tapegrad {
namespace detail {
namespace {

// A thread numbers its contexts. Those below `first_ready` wait.
[[gnu::tls_model("initial-exec")]] constinit thread_local std::uint64_t context_count = 0, first_ready = 0;

// A variable is one that is about to be read.
using Event = std::variant<StoredApplication, Variable>;

}  // namespace

class SharedContext {
 public:
  SharedContext()
      : recorders(listening_recorders()),
        interceptor(newest_interceptor()),
        overrides(active_overrides()),
        identity(lent_identity()),
        unrecorded(thread_state.unrecorded_scopes > 0 && recorders.empty()),
        older(std::exchange(thread_state.contexts, this)) {}

  bool on_own_thread() const { return owner_ == &thread_state && open_; }

  void check_open() const {
    if (!open_)
      fail<ValueError>("ThreadContext", "it ended while a thread was still working in it. Wait for that first.");
  }

  template <class Kind>
  void queue(const auto& source) {
    const std::scoped_lock lock(mutex_);
    check_open();
    events_.emplace_back(std::in_place_type<Kind>, source);
    has_events_.store(true, std::memory_order_release);
  }

  void record_queued() {
    if (!has_events_.load(std::memory_order_acquire)) return;
    std::deque<Event> events;
    {
      const std::scoped_lock lock(mutex_);
      events.swap(events_);
      has_events_.store(false, std::memory_order_relaxed);
    }
    if (!thread_state.recorders) return;
    // Whatever this thread has paused or begun to follow since is no concern of the workers.
    const Recorders present = *thread_state.recorders;
    std::vector<std::optional<int>> pauses(present.size());
    const Finally restore([&] {
      for (std::size_t i = 0; i < present.size(); ++i) {
        if (pauses[i]) present[i]->exchange_pauses(*pauses[i]);
      }
    });
    for (std::size_t i = 0; i < present.size(); ++i) {
      const bool shared = std::ranges::count(recorders, present[i]) > 0;
      if (shared || present[i]->follows_one_function()) pauses[i] = present[i]->exchange_pauses(shared ? 0 : 1);
    }
    for (; !events.empty() && thread_state.recorders; events.pop_front()) {
      const auto* op = std::get_if<StoredApplication>(&events.front());
      op ? op->pass_to(tell_recorders) : notice(std::get<Variable>(events.front()));
    }
  }

  void close() {
    for (SharedContext** link = &thread_state.contexts; *link; link = &(*link)->older) {
      if (*link != this) continue;
      *link = older;
      break;
    }
    const auto no_worker_asks = lock_interceptors();
    const std::scoped_lock lock(mutex_);
    open_ = false;
  }

  const Recorders recorders;
  Interceptor* const interceptor;
  const Overrides overrides;
  const Device device = default_device();
  const ThreadIdentity identity;
  const bool unrecorded;
  const std::uint64_t number = context_count++;
  SharedContext* older;

 private:
  const ThreadState* const owner_ = &thread_state;
  std::atomic<bool> open_ = true;
  std::atomic<bool> has_events_ = false;
  std::mutex mutex_;
  std::deque<Event> events_;
};

namespace {

// Stands for the owner's recorders on a worker. It cannot ask them what they track, so it errs on the side of more.
class Relay final : public Recorder {
 public:
  explicit Relay(SharedContext& context) : Recorder(Role::tape), context_(context) {}

  void record(const Application& application) override {
    if (std::ranges::any_of(application.inputs, [this](const Tensor* input) { return tracks(*input); })) {
      for (const Tensor& output : application.outputs) claim_result(output);
    }
    context_.queue<StoredApplication>(application);
  }

  void notice(const Variable& variable) override {
    if (variable.trainable()) keys_.insert(id_of(state_of(variable).key));
    context_.queue<Variable>(variable);
  }

  bool tracks(const Tensor& tensor) const override {
    return block_of(tensor).tracker.load(std::memory_order_relaxed) != 0 || keys_.contains(id_of(tensor));
  }
  bool reads_inputs() const override { return true; }

 private:
  SharedContext& context_;
  std::unordered_set<std::uint64_t> keys_;
};

class OwnersInterceptors final : public Interceptor {
 public:
  explicit OwnersInterceptors(const SharedContext& context) : context_(context) {}

  Reading read(const Variable& variable) override {
    return ask([&](Interceptor& owners) { return owners.read(variable); });
  }
  StreamPosition draw(const std::function<StreamPosition()>& advance) override {
    return ask([&](Interceptor& owners) { return owners.draw(advance); });
  }
  bool allows_updates() const override {
    return ask([](Interceptor& owners) { return owners.allows_updates(); });
  }

 private:
  template <class Question>
  std::invoke_result_t<Question, Interceptor&> ask(Question question) const {
    const auto lock = lock_interceptors();
    context_.check_open();
    return question(*context_.interceptor);
  }

  const SharedContext& context_;
};

}  // namespace

class Worker {
 public:
  explicit Worker(std::shared_ptr<SharedContext> context)
      : context_(std::move(context)), overrides_(context_->overrides), device_(context_->device) {
    context_->check_open();
    if (context_->interceptor) interceptors_.emplace(*context_);
    if (context_->unrecorded) unrecorded_.emplace();
    if (context_->recorders.empty()) return;
    if (thread_state.recorders) {
      fail<GradientError>("ThreadContext", "this thread is recording already. Enter the context before making a tape.");
    }
    borrowed_.emplace(context_->identity);
    relay_.emplace(*context_);
  }

 private:
  class BorrowedIdentity {
   public:
    explicit BorrowedIdentity(ThreadIdentity other) : own_(std::exchange(thread_identity, other)) {}
    BorrowedIdentity(const BorrowedIdentity&) = delete;
    BorrowedIdentity& operator=(const BorrowedIdentity&) = delete;
    ~BorrowedIdentity() { thread_identity = own_; }

   private:
    ThreadIdentity own_;
  };

  std::shared_ptr<SharedContext> context_;
  ReplacedOverrides overrides_;
  DeviceScope device_;
  OwnReads own_reads_;
  std::optional<OwnersInterceptors> interceptors_;
  std::optional<NoRecording> unrecorded_;
  std::optional<BorrowedIdentity> borrowed_;
  std::optional<Listening<Relay>> relay_;
};

WorkersWait::WorkersWait() : former_(std::exchange(first_ready, context_count)) {}
WorkersWait::~WorkersWait() { first_ready = former_; }

void record_queued_ops() {
  const std::uint64_t first = first_ready;
  const WorkersWait one_queue_at_a_time;
  for (SharedContext* context = thread_state.contexts; context && context->number >= first; context = context->older) {
    context->record_queued();
  }
}

}  // namespace detail

ThreadContext::ThreadContext() : context_(std::make_shared<detail::SharedContext>()) {}

ThreadContext::~ThreadContext() noexcept(false) {
  const bool on_own_thread = context_->on_own_thread();
  context_->close();
  try {
    if (on_own_thread) context_->record_queued();
  } catch (...) {
    if (std::uncaught_exceptions() == 0) throw;
  }
}

ThreadContext::Scope ThreadContext::enter() const { return Scope(context_); }

ThreadContext::Scope::Scope(const std::shared_ptr<detail::SharedContext>& context)
    : worker_(context->on_own_thread() ? nullptr : std::make_unique<detail::Worker>(context)) {}

ThreadContext::Scope::~Scope() = default;

}  // namespace tapegrad
