#include "cpu/simd/map.hpp"
#include "device/formulas/bitwise.hpp"

void tapegrad::cpu::TAPEGRAD_ISA::install_bitwise(KernelTable& table) {
  install_functors<kernel::bitwise::List>(table);
}
