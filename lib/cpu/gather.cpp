#include "cpu/drivers.hpp"

void tapegrad::cpu::gather(const kernel::GatherTask& /*task*/) {}
