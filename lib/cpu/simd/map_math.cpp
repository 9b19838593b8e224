#include "cpu/simd/map.hpp"
#include "device/formulas/math.hpp"

void tapegrad::cpu::TAPEGRAD_ISA::install_math(KernelTable& table) { install_functors<kernel::math::List>(table); }
