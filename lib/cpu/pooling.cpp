#include "cpu/drivers.hpp"

void tapegrad::cpu::pooling(const kernel::PoolingTask& /*task*/) {}
