#include "dispatch/interceptor.hpp"

#include <utility>

#include "core/block.hpp"
#include "dispatch/variable_state.hpp"

namespace tapegrad::detail {
namespace {

[[gnu::tls_model("initial-exec")]] constinit thread_local Interceptor* newest = nullptr;

Reading read_through(Interceptor* interceptor, const Variable& variable) {
  if (interceptor) return interceptor->read(variable);
  VariableState& state = state_of(variable);
  const std::scoped_lock lock(state.mutex);
  return {alias(state.value), false};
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

Reading read_variable(const Variable& variable) { return read_through(newest, variable); }
bool updates_allowed() { return !newest || newest->allows_updates(); }

StreamPosition draw_position(const std::function<StreamPosition()>& advance) {
  return newest ? newest->draw(advance) : advance();
}

}  // namespace tapegrad::detail
