#pragma once

#include <string_view>
#include <typeinfo>

#include "core/fail.hpp"

namespace tapegrad::detail {

/// Throws `error`, which is being handled, again with its message after "`context`: ". Only the core's classes and
/// `Others` can be made again from a message, so one of any other class is left as it is.
template <class... Others>
[[noreturn]] void rethrow_within(std::string_view context, const Error& error) {
  const auto fail_if_one_of = [&]<class... Kinds>() {
    ((typeid(error) == typeid(Kinds) ? fail<Kinds>(context, error.what()) : void()), ...);
  };
  fail_if_one_of.template operator()<Error, ShapeError, DTypeError, IndexError, ValueError, GradientError, DeviceError,
                                     MemoryError, FileError, Others...>();
  throw;
}

}  // namespace tapegrad::detail
