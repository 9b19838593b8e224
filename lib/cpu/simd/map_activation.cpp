#include "cpu/simd/map.hpp"
#include "cpu/simd/vector_special.hpp"
#include "device/formulas/activation.hpp"

void tapegrad::cpu::TAPEGRAD_ISA::install_activation(KernelTable& table) {
  install_functors<kernel::activation::List>(table);
}
