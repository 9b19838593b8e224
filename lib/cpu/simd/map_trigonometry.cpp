#include "cpu/simd/map.hpp"
#include "device/formulas/trigonometry.hpp"

void tapegrad::cpu::TAPEGRAD_ISA::install_trigonometry(KernelTable& table) {
  install_functors<kernel::trigonometry::List>(table);
}
