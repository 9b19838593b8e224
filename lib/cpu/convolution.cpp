#include "cpu/drivers.hpp"

void tapegrad::cpu::convolution(const kernel::ConvolutionTask& /*task*/) {}
