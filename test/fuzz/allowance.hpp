// Telling a fault from an input that asks for much.
#pragma once

#include <cstdint>

#include "dispatch/observer.hpp"

namespace tapegrad::fuzz {

/// A valid model may loop for ever, or ask for a huge tensor. While this lives, the program acts as a small machine:
/// large allocations fail, which the library must report as its own error, and an error stops a long run of ops or
/// of a model's loops. What still hangs is then the library's own doing.
class Allowance : detail::Observer {
 public:
  Allowance();
  ~Allowance() override;

 private:
  void begin(const detail::Invocation& invocation) override;
  void end(const detail::Invocation& /*invocation*/, std::span<const Tensor> /*results*/) noexcept override {}

  std::int64_t ops_left_ = 50'000;
  std::int64_t elements_left_ = std::int64_t{1} << 23;
};

}  // namespace tapegrad::fuzz
