#include "dispatch/strays.hpp"

#include <bit>
#include <mutex>
#include <vector>

#include "core/brief_lock.hpp"
#include "core/fail.hpp"
#include "core/no_destructor.hpp"
#include "core/process_locks.hpp"
#include "dispatch/recorder.hpp"
#include "dispatch/variable_state.hpp"

namespace tapegrad::detail {
namespace {

constexpr std::uint64_t several_sessions = UINT64_MAX;
constexpr std::uint32_t any_thread = 0;
constexpr unsigned time_bits = 42, thread_bits = 20;
constexpr std::size_t most_visits = 16;

// What `Block::stray_mark` holds. All zeros are no mark.
struct Mark {
  std::uint64_t time : time_bits;      // of the latest visit that the value derives from
  std::uint64_t thread : thread_bits;  // the visitor, for whose own recorders it is no stray
  std::uint64_t mixed : 1;             // whether it derives from the visits of others too
  std::uint64_t spare : 1 = 0;         // which lets the id of a `Real` hold a mark
};

Mark mark_of(const Tensor& tensor) { return std::bit_cast<Mark>(block_of(tensor).stray_mark); }
void set_mark(const Tensor& tensor, Mark mark) { block_of(tensor).stray_mark = std::bit_cast<std::uint64_t>(mark); }

Mark make_mark(std::uint64_t time, std::uint64_t thread, bool mixed) {
  return {time & ((1ULL << time_bits) - 1), thread & ((1U << thread_bits) - 1), mixed};
}

struct Session {
  std::uint64_t start;
  Visits visits;
};

struct Sessions {
  std::mutex& mutex = mutex_of(ProcessLock::sessions);
  std::vector<Session> live;
};

Sessions& sessions() {
  static NoDestructor<Sessions> all;
  return *all;
}

constinit std::atomic<std::uint64_t> clock = 0;
constinit std::atomic<std::uint64_t> latest_read = 0;  // of a variable, while another thread was recording

std::uint64_t now() { return clock.load(std::memory_order_relaxed); }

std::uint32_t this_thread() {
  static constinit std::atomic<std::uint32_t> count = 0;
  while (thread_state.identity.thread == any_thread) thread_state.identity.thread = ++count % (1U << thread_bits);
  return thread_state.identity.thread;
}

// Notes a visit to the live sessions of other threads that `tracker` names, and tells whether there are any.
bool visit(std::uint64_t tracker) {
  if (tracker == 0 || tracker == thread_state.identity.session) return false;
  static constinit thread_local struct {
    std::uint64_t tracker, time;
    std::uint32_t thread;
    bool found;
  } latest{};
  const std::uint64_t time = now();
  if (latest.tracker == tracker && latest.time == time && latest.thread == this_thread()) return latest.found;
  latest = {tracker, time, this_thread(), false};
  const auto lock = brief_lock(sessions().mutex);
  for (Session& session : sessions().live) {
    if (session.start == thread_state.identity.session || (tracker != session.start && tracker != several_sessions))
      continue;
    session.visits.note(this_thread(), time);
    latest.found = true;
  }
  return latest.found;
}

Mark merged(Mark a, Mark b) {
  if (a.time == 0 || b.time == 0) return a.time == 0 ? b : a;
  const std::uint64_t time = std::max<std::uint64_t>(a.time, b.time);
  if (a.thread == b.thread) return make_mark(time, a.thread, a.mixed || b.mixed);
  const auto harmless = [](Mark mark) {
    return mark.thread == this_thread() || mark.time < thread_state.identity.session;
  };
  return make_mark(time, harmless(a) && harmless(b) ? this_thread() : any_thread, true);
}

bool is_stray(const Tensor& target, std::uint64_t time) {
  const Mark mark = mark_of(target);
  return mark.time >= time && mark.thread != this_thread();
}

std::uint32_t visitor_of(const Tensor& stray) {
  const Mark mark = mark_of(stray);
  return mark.mixed ? any_thread : static_cast<std::uint32_t>(mark.thread);
}

bool has_visited(std::uint32_t thread, std::uint64_t time) {
  const auto lock = brief_lock(sessions().mutex);
  const auto own = std::ranges::find(sessions().live, thread_state.identity.session, &Session::start);
  return own != sessions().live.end() && own->visits.any_since(time, thread);
}

}  // namespace

constinit std::atomic<int> live_sessions = 0;

void Visits::note(std::uint32_t thread, std::uint64_t time) {
  if (const auto found = std::ranges::find(visits_, thread, &Visit::thread); found != visits_.end()) {
    found->time = std::max(found->time, time);
    return;
  }
  if (thread == any_thread || visits_.size() < most_visits) return visits_.push_back({thread, time});
  // The visitor of longest ago makes room, and is remembered as anyone.
  const auto age = [](const Visit& visit) { return visit.thread == any_thread ? UINT64_MAX : visit.time; };
  note(any_thread, std::exchange(*std::ranges::min_element(visits_, {}, age), Visit{thread, time}).time);
}

bool Visits::any_since(std::uint64_t time, std::uint32_t thread) const {
  return std::ranges::any_of(visits_, [&](const Visit& visit) {
    const bool matches = thread == any_thread ? visit.thread != this_thread() : visit.thread == thread;
    return visit.time >= time && (matches || visit.thread == any_thread);
  });
}

std::uint64_t tick() { return clock.fetch_add(1, std::memory_order_relaxed) + 1; }

void open_session() {
  if (thread_state.identity.session != 0) return;
  const auto lock = brief_lock(sessions().mutex);
  thread_state.identity.session = sessions().live.emplace_back(Session{tick(), {}}).start;
  live_sessions.store(static_cast<int>(sessions().live.size()), std::memory_order_relaxed);
}

void close_session() noexcept {
  if (thread_state.identity.borrowed) return;
  const auto lock = brief_lock(sessions().mutex);
  std::erase_if(sessions().live, [](const Session& session) { return session.start == thread_state.identity.session; });
  live_sessions.store(static_cast<int>(sessions().live.size()), std::memory_order_relaxed);
  thread_state.identity.session = 0;
}

bool is_live_session(std::uint64_t session) {
  const auto lock = brief_lock(sessions().mutex);
  return std::ranges::count(sessions().live, session, &Session::start) > 0;
}

std::uint64_t merged_marks(std::uint64_t a, std::uint64_t b) {
  return std::bit_cast<std::uint64_t>(merged(std::bit_cast<Mark>(a), std::bit_cast<Mark>(b)));
}

ThreadIdentity lent_identity() { return {thread_state.identity.session, this_thread(), true}; }

void claim_shared(const Tensor& tensor) {
  std::atomic<std::uint64_t>& tracker = block_of(tensor).tracker;
  const auto is_anothers = [](std::uint64_t session) {
    if (session == 0 || session == thread_state.identity.session || !others_record()) return false;
    return session == several_sessions || is_live_session(session);
  };
  std::uint64_t former = tracker.load();
  if (former == thread_state.identity.session) return;
  while (
      !tracker.compare_exchange_weak(former, is_anothers(former) ? several_sessions : thread_state.identity.session)) {
  }
}

void mark_strays(Inputs inputs, std::span<const Tensor> outputs) {
  if (thread_state.unrecorded_scopes > 0 || live_sessions.load(std::memory_order_relaxed) == 0) return;
  Mark mark{};
  for (const Tensor* input : inputs) {
    mark = merged(mark, mark_of(*input));
    if (visit(block_of(*input).tracker.load(std::memory_order_relaxed))) {
      mark = merged(mark, make_mark(now(), this_thread(), false));
    }
  }
  for (const Tensor& output : outputs) {
    if (mark.time != 0 && has_derivatives(output.dtype())) set_mark(output, merged(mark, mark_of(output)));
  }
}

// A tape may begin to watch a trainable variable later, so every read counts.
void mark_read(const Variable& variable, const Tensor& snapshot) {
  if (thread_state.unrecorded_scopes > 0 || !was_made_trainable(variable)) return;
  const std::uint64_t time = now();
  if (latest_read.load(std::memory_order_relaxed) < time) latest_read.store(time, std::memory_order_relaxed);
  set_mark(snapshot, make_mark(time, this_thread(), false));
  const auto lock = brief_lock(state_of(variable).mutex);
  state_of(variable).readers.note(this_thread(), time);
}

void forgive_stray(const Tensor& result, std::uint64_t time) {
  if (mark_of(result).time >= time && latest_read.load(std::memory_order_relaxed) < time) set_mark(result, {});
}

bool was_visited_since(std::uint64_t time) { return has_visited(any_thread, time); }

bool strayed_from_session(const Tensor& target, std::uint64_t time) {
  return is_stray(target, time) && has_visited(visitor_of(target), time);
}

bool strayed_from(const Variable& variable, const Tensor& target, std::uint64_t time) {
  if (!is_stray(target, time)) return false;
  const auto lock = brief_lock(state_of(variable).mutex);
  return state_of(variable).readers.any_since(time, visitor_of(target));
}

void refuse_stray(std::string_view op) {
  fail<GradientError>(op, "the target depends on a value that another thread computed from what is being ",
                      "differentiated by, where it was not recorded. Make a ThreadContext on this thread and enter it ",
                      "on that one; to treat the value as a constant, use stop_gradient.");
}

}  // namespace tapegrad::detail
