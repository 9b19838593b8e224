#include <tapegrad/dispatch/operand.hpp>

#include "core/checks.hpp"
#include "dispatch/literals.hpp"
#include "dispatch/recorder.hpp"
#include "launch/copy.hpp"

namespace tapegrad {

const Tensor& Operand::convert(const Tensor& partner, std::string_view op) const {
  detail::check_defined(op, partner);
  const bool is_shared = detail::lone_tape() && is_floating(partner.dtype()) && partner.device().is_cpu();
  held_ = is_shared ? detail::literal(op, number_.real(), partner.dtype())
                    : kernel::repeated(op, {}, number_, partner.dtype(), partner.device());
  return held_;
}

}  // namespace tapegrad
