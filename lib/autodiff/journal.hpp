#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "dispatch/interceptor.hpp"
#include "dispatch/override.hpp"

namespace tapegrad::detail {

/// What one run of a function took from outside itself, so that later runs can take the same and change nothing.
class Journal {
 public:
  /// Runs `action`, and notes what it reads and draws.
  void record(const std::function<void()>& action);
  /// Runs `action`, which must read and draw as the first did. Errors name `op`.
  void replay(std::string_view op, const std::function<void()>& action) const;

  /// While it lives, the runs that began after the recorder with this serial was made leave the thread alone. That
  /// recorder's forward rules run in the middle of a function, but are no part of it, and only some runs have them.
  class Aside {
   public:
    explicit Aside(std::uint64_t serial);
    Aside(const Aside&) = delete;
    Aside& operator=(const Aside&) = delete;
    ~Aside();

   private:
    std::uint64_t serial_;
  };

 private:
  class Writer;
  class Reader;

  struct Read {
    std::uint64_t key;  // the id of the variable's
    Reading reading;
  };

  std::vector<Read> reads_;
  std::vector<StreamPosition> draws_;
  Overrides overrides_;
  Device device_ = Device::cpu();
};

}  // namespace tapegrad::detail
