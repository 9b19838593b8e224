// Arithmetic on a model's symbolic tensors, which Keras 2 stores as functions of TensorFlow and Keras 3 as its own ops.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "import/keras/layer.hpp"

namespace tapegrad::importer::keras {

/// The arguments of one run of an op, by the places of their parameters in its signature.
class Operands {
 public:
  Operands(std::span<const Argument* const> arguments, DType floating, bool in_float64, bool is_tensorflow)
      : arguments_(arguments), floating_(floating), in_float64_(in_float64), is_tensorflow_(is_tensorflow) {}

  /// It is none if it was not given, or if the signature is shorter.
  const Argument& operator[](std::size_t place) const;

  /// A tensor, or Python's numbers in the dtypes that Keras gives them.
  Tensor tensor(std::size_t place = 0) const { return tensor_of((*this)[place]); }
  /// The same, with integers cast to a floating dtype.
  Tensor floating(std::size_t place = 0) const { return as_floating(tensor(place)); }
  Tensor as_floating(const Tensor& x) const;
  /// `count` arguments from `first` on, in one dtype. Python's numbers take that of the tensors, if they are of its
  /// kind.
  std::vector<Tensor> combined(std::size_t first, std::size_t count) const;
  /// The same for the elements of one argument that is a list.
  std::vector<Tensor> list(std::size_t place = 0) const;

  /// All axes, if it is none.
  Axes axes(std::size_t place) const;
  KeepDims keep(std::size_t place) const { return KeepDims((*this)[place].flag(false)); }
  /// `x` cast to the dtype that an argument names, unless it is none.
  Tensor cast_to(const Tensor& x, std::size_t place) const;

  /// Whether the op is TensorFlow's function, and not that of Keras 3.
  bool is_tensorflow() const { return is_tensorflow_; }

 private:
  Tensor tensor_of(const Argument& argument) const;
  std::vector<Tensor> in_one_dtype(const std::vector<const Argument*>& arguments) const;

  std::span<const Argument* const> arguments_;
  DType floating_;
  bool in_float64_, is_tensorflow_;
};

struct StoredOp {
  /// Groups of `NAMES: PARAMETERS`, between semicolons, as in "Mean: x axis; math.reduce_mean: input_tensor axis". A
  /// capital starts a class of Keras 3, whose parameters may be settings. One after "!" must be None or False.
  std::string_view signatures;
  std::function<Outputs(const Operands&)> run;
  /// As in `Layer`.
  bool treats_rows_alike = true;
};

using StoredOps = std::vector<StoredOp>;

StoredOps joined(std::initializer_list<StoredOps> families);

StoredOps elementwise_ops();
StoredOps array_ops();
StoredOps numeric_ops();

/// The line for a class such as "ops.Add", or null.
const LayerHandler* find_keras_op(std::string_view class_name);

/// The classes of Keras 3's ops, and the functions of TensorFlow, that can run. Each list is sorted.
std::vector<std::string> supported_keras_ops();
std::vector<std::string> supported_tensorflow_functions();

}  // namespace tapegrad::importer::keras
