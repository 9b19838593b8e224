#pragma once

#include <sstream>
#include <string>

#include <tapegrad/core/detail/counted.hpp>
#include <tapegrad/core/error.hpp>

namespace tapegrad::cli {

using detail::counted;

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

template <class Kind, class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  throw Kind(text(parts...));
}

}  // namespace tapegrad::cli
