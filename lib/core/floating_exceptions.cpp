#include "core/floating_exceptions.hpp"

namespace tapegrad::detail {

[[gnu::tls_model("initial-exec")]] constinit thread_local FloatingState floating_state;

UnmaskedExceptions::UnmaskedExceptions() noexcept : was_masked_(floating_state.is_masked()) {
  if (was_masked_) floating_state.unmask();
}

UnmaskedExceptions::~UnmaskedExceptions() {
  if (was_masked_) floating_state.mask();
}

}  // namespace tapegrad::detail
