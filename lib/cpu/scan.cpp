#include "cpu/drivers.hpp"

void tapegrad::cpu::scan(const kernel::ScanTask& /*task*/) {}
