#pragma once

#include <memory>
#include <vector>

#include <tapegrad/dispatch/variable.hpp>

namespace tapegrad {

namespace detail {
class Interceptor;
}

/// While it lives, this thread's reads of each variable give the tensor at the same place instead, and derivatives flow
/// to that tensor. Any code that reads the variables thus runs on computed weights. Updates still go to the variables.
/// A `ThreadContext` carries it to other threads.
class TAPEGRAD_API Substitute {
 public:
  [[nodiscard]] Substitute(const std::vector<Variable>& variables, const std::vector<Tensor>& tensors);
  Substitute(const Substitute&) = delete;
  Substitute& operator=(const Substitute&) = delete;
  ~Substitute();

 private:
  std::unique_ptr<detail::Interceptor> interceptor_;
};

}  // namespace tapegrad
