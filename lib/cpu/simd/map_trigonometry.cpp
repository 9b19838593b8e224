#include "cpu/simd/map.hpp"
#include "kernel/functors/trigonometry.hpp"

void tapegrad::cpu::TAPEGRAD_ISA::install_trigonometry(KernelTable& table) {
  install_functors<kernel::trigonometry::List>(table);
}
