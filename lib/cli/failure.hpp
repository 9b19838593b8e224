#pragma once

#include <cstdint>
#include <sstream>
#include <string>
#include <string_view>

#include <tapegrad/core/error.hpp>

namespace tapegrad::cli {

/// A command line that cannot be carried out, whatever the data.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// The parts as a stream prints them, one after another.
template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream stream;
  (stream << ... << parts);
  return stream.str();
}

/// "1 row" or "2 rows".
inline std::string counted(std::int64_t count, std::string_view noun) {
  return text(count, ' ', noun, count == 1 ? "" : "s");
}

template <class Kind, class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  throw Kind(text(parts...));
}

}  // namespace tapegrad::cli
