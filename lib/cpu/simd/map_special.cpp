#include "cpu/simd/map.hpp"
#include "cpu/simd/vector_special.hpp"
#include "device/formulas/special.hpp"

void tapegrad::cpu::TAPEGRAD_ISA::install_special(KernelTable& table) {
  install_functors<kernel::special::List>(table);
}
