#include <ostream>

#include <tapegrad/core/device.hpp>

#include "core/fail.hpp"

namespace tapegrad {

std::string to_string(Device device) { return device.is_cpu() ? "cpu" : detail::message("cuda:", device.index()); }
std::ostream& operator<<(std::ostream& stream, Device device) { return stream << to_string(device); }

}  // namespace tapegrad
