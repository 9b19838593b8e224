#include "cpu/simd/map.hpp"
#include "device/formulas/comparison.hpp"

void tapegrad::cpu::TAPEGRAD_ISA::install_comparison(KernelTable& table) {
  install_functors<kernel::comparison::List>(table);
}
