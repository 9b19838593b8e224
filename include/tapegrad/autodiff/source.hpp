#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <tapegrad/core/tensor.hpp>
#include <tapegrad/dispatch/variable.hpp>

namespace tapegrad {

class Source;
class Sources;

namespace detail {

/// The tensor, or for a variable one with its identity, dtype and shape.
const Tensor& key_of(const Source& source);
std::span<const Source> list_of(const Sources& sources);

}  // namespace detail

/// A parameter that takes what can be differentiated by: a tensor, or a variable, which is not read.
class TAPEGRAD_API Source {
 public:
  Source(const Tensor& tensor) : tensor_(tensor) {}
  Source(const Variable& variable);

  /// The variable, if it is one.
  const std::optional<Variable>& variable() const { return variable_; }
  /// The tensor, or a read of the variable.
  Tensor value() const { return variable_ ? variable_->value() : tensor_; }

 private:
  friend const Tensor& detail::key_of(const Source& source);

  Tensor tensor_;
  std::optional<Variable> variable_;
};

/// A parameter that takes a vector of tensors, of variables, or of sources.
class Sources {
 public:
  Sources(const std::vector<Tensor>& tensors) : list_(tensors.begin(), tensors.end()) {}
  Sources(const std::vector<Variable>& variables) : list_(variables.begin(), variables.end()) {}
  Sources(const std::vector<Source>& sources) : list_(sources) {}

 private:
  friend std::span<const Source> detail::list_of(const Sources& sources);

  std::vector<Source> list_;
};

namespace detail {

inline const Tensor& key_of(const Source& source) { return source.tensor_; }
inline std::span<const Source> list_of(const Sources& sources) { return sources.list_; }

}  // namespace detail

/// What a derivative is when the target does not depend on the source.
enum class Unconnected : std::uint8_t {
  error,  ///< a `GradientError` that says why
  zero,   ///< zeros
  none,   ///< an undefined tensor, which optimizers skip
};

}  // namespace tapegrad
