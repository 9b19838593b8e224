// The heavy headers that every kernel uses, compiled once for each instruction set.
#include <algorithm>
#include <cmath>
#include <functional>
#include <span>

#include <xsimd/xsimd.hpp>
