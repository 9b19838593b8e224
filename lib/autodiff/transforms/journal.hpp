#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "dispatch/interceptor.hpp"
#include "dispatch/thread_settings.hpp"

namespace tapegrad::detail {

/// What one run of a function took from outside itself, so that later runs can take the same and change nothing.
class Journal {
 public:
  /// Runs `action`, and notes what it reads and draws.
  void record(const std::function<void()>& action);
  /// Runs `action`, which must read and draw as the first did. Errors name `op`.
  void replay(std::string_view op, const std::function<void()>& action) const;

 private:
  class Writer;
  class Reader;

  struct Read {
    std::uint64_t key;  // the id of the variable's
    Reading reading;
  };

  std::vector<Read> reads_;
  std::vector<StreamPosition> draws_;
  ThreadSettings settings_;
};

}  // namespace tapegrad::detail
