// An op that shows a test when the backward pass reaches it.
#pragma once

#include <functional>
#include <string_view>
#include <utility>

#include <tapegrad/tapegrad.hpp>

namespace tapegrad::testing {

/// The identity, whose derivative rule calls `on_backward`.
struct Probe : General<Probe, Keeps::nothing> {
  static constexpr std::string_view name = "probe";
  std::function<void()> on_backward;

  static Tensor compute(const Tensor& x) { return x; }
  Tensor gradient(const OpCall& /*call*/, Tensor cotangent) const {
    on_backward();
    return cotangent;
  }
};

inline Tensor probed(const Tensor& x, std::function<void()> on_backward) {
  return run_op(Probe{{}, std::move(on_backward)}, x);
}

/// `x`, adding one to `count` each time that it is differentiated.
inline Tensor counted(const Tensor& x, int& count) {
  return probed(x, [&count] { ++count; });
}

}  // namespace tapegrad::testing
