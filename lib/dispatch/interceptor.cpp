#include "dispatch/interceptor.hpp"

#include <utility>

#include "core/block.hpp"
#include "core/brief_lock.hpp"
#include "core/fail.hpp"
#include "core/lasting.hpp"
#include "dispatch/recorder.hpp"
#include "dispatch/variable_state.hpp"

namespace tapegrad::detail {
namespace {

[[gnu::tls_model("initial-exec")]] constinit thread_local Interceptor* newest = nullptr;
constinit thread_local int own_reads = 0;

// A thread with no scope of its own is taken to be working for the one that has the substitute.
void check_not_substituted_elsewhere(const Variable& variable) {
  if (state_of(variable).substitutes.load(std::memory_order_relaxed) == 0) return;
  if (thread_state.recorders || thread_state.unrecorded_scopes > 0 || own_reads > 0) return;
  fail<ValueError>("read", "another thread has a Substitute for ", describe(variable), ". To read the substitute, ",
                   "make a ThreadContext there and enter it here; to read the variable itself, use NoRecording here.");
}

Reading read_through(Interceptor* interceptor, const Variable& variable) {
  if (interceptor) return interceptor->read(variable);
  check_not_substituted_elsewhere(variable);
  VariableState& state = state_of(variable);
  const auto lock = brief_lock(state.mutex);
  return {alias(state.value), false};
}

// Workers may be asking this thread's interceptors too.
std::unique_lock<std::recursive_mutex> lock_if_shared() {
  return thread_state.contexts ? lock_interceptors() : std::unique_lock<std::recursive_mutex>();
}

}  // namespace

Interceptor::Interceptor() : older_(std::exchange(newest, this)) {}

Interceptor::~Interceptor() {
  Interceptor** link = &newest;
  while (*link && *link != this) link = &(*link)->older_;
  if (*link) *link = older_;
}

Reading Interceptor::read(const Variable& variable) { return read_through(older_, variable); }
bool Interceptor::allows_updates() const { return !older_ || older_->allows_updates(); }

StreamPosition Interceptor::draw(const std::function<StreamPosition()>& advance) {
  return older_ ? older_->draw(advance) : advance();
}

Reading read_variable(const Variable& variable) {
  if (!newest) return read_through(nullptr, variable);
  const auto lock = lock_if_shared();
  return newest->read(variable);
}

bool updates_allowed() { return !newest || newest->allows_updates(); }

StreamPosition draw_position(const std::function<StreamPosition()>& advance) {
  if (!newest) return advance();
  const auto lock = lock_if_shared();
  return newest->draw(advance);
}

OwnReads::OwnReads() { ++own_reads; }
OwnReads::~OwnReads() { --own_reads; }

Interceptor* newest_interceptor() { return newest; }

std::unique_lock<std::recursive_mutex> lock_interceptors() {
  static Lasting<std::recursive_mutex> mutex;
  return std::unique_lock(*mutex);
}

}  // namespace tapegrad::detail
