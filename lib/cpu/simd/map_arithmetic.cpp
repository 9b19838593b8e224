#include "cpu/simd/map.hpp"
#include "device/formulas/arithmetic.hpp"

void tapegrad::cpu::TAPEGRAD_ISA::install_arithmetic(KernelTable& table) {
  install_functors<kernel::arithmetic::List>(table);
}
