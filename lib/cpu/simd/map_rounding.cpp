#include "cpu/simd/map.hpp"
#include "device/formulas/rounding.hpp"

void tapegrad::cpu::TAPEGRAD_ISA::install_rounding(KernelTable& table) {
  install_functors<kernel::rounding::List>(table);
}
