#include "dispatch/literals.hpp"

#include <array>
#include <bit>
#include <cstdint>
#include <utility>

#include "core/block.hpp"
#include "launch/copy.hpp"

namespace tapegrad::detail {
namespace {

struct Literal {
  std::uint64_t bits;
  Block* block;
};

constexpr unsigned place_bits = 3;
[[gnu::tls_model("initial-exec")]] constinit thread_local std::array<Literal, 1U << place_bits> literals{};

}  // namespace

Tensor literal(std::string_view op, double number, DType dtype) {
  const auto bits = std::bit_cast<std::uint64_t>(number);
  Literal& known = literals[bits * 0x9E3779B97F4A7C15 >> (64 - place_bits)];
  // A rule may have watched the one that it was shown.
  if (known.block && known.bits == bits && known.block->dtype == dtype && known.block->tracker == 0) {
    retain(known.block);
    return TensorAccess::adopt(known.block);
  }
  Tensor made = kernel::repeated(op, {}, number, dtype, Device::cpu());
  retain(&block_of(made));
  if (Block* former = std::exchange(known, {bits, &block_of(made)}).block) release(former);
  return made;
}

void forget_literals() noexcept {
  for (Literal& known : literals) {
    if (known.block) release(std::exchange(known.block, nullptr));
  }
}

}  // namespace tapegrad::detail
