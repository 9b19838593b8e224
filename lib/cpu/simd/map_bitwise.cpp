#include "cpu/simd/map.hpp"
#include "kernel/functors/bitwise.hpp"

void tapegrad::cpu::TAPEGRAD_ISA::install_bitwise(KernelTable& table) {
  install_functors<kernel::bitwise::List>(table);
}
