#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

#include <tapegrad/core/tensor.hpp>

namespace tapegrad::detail {

/// Finds which of the tensors that a function makes outlive it. It holds each for as long as someone else does.
class Survivors {
 public:
  /// Numbers must rise.
  void add(std::size_t number, const Tensor& tensor);
  void remove(std::size_t number) { held_.erase(number); }

  /// Those that someone else still holds, by their numbers.
  std::map<std::size_t, Tensor> take();

 private:
  void drop_unused();

  std::map<std::size_t, Tensor> held_;
  std::int64_t weight_ = 0;  // in elements, with a constant for each tensor
  std::int64_t next_sweep_ = 0;
};

}  // namespace tapegrad::detail
