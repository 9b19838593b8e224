#include "cpu/drivers.hpp"

void tapegrad::cpu::scatter(const kernel::ScatterTask& /*task*/) {}
