#pragma once

#include <array>
#include <concepts>
#include <filesystem>
#include <functional>
#include <iosfwd>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <tapegrad/core/error.hpp>
#include <tapegrad/dispatch/variable.hpp>
#include <tapegrad/import/attributes.hpp>

namespace tapegrad {

class Model;
struct TensorSpec;

namespace detail {
struct ModelState;

/// `model` with the present values of its variables as constants, which spares each call their reads and whatever
/// depends on them alone. A model that assigns variables is returned as it is.
TAPEGRAD_API Model with_constant_weights(const Model& model);

/// The inputs as the saved function takes them, if that is not the order of `inputs()` and none were selected.
const std::vector<TensorSpec>& rival_order(const Model& model);
}  // namespace detail

/// A model that needs ops, or uses of them, that have no handler.
class TAPEGRAD_API UnsupportedError : public Error {
 public:
  using Error::Error;
};

/// An input or an output of a model.
struct TensorSpec {
  /// Its key in the signature, such as "layer_0".
  std::string name;
  /// Its name in the graph, such as "serving_default_layer_0:0". Either name may be used for it.
  std::string tensor_name;
  /// Absent if the file does not say, or if no tensor can hold it, as for strings.
  std::optional<DType> dtype;
  PartialShape shape;
};

/// Computes an op of one's own from its inputs. Written in tapegrad's ops, it needs no derivative.
using OpHandler = std::function<std::vector<Tensor>(const std::vector<Tensor>& inputs, const OpAttributes& attributes)>;

struct LoadModelOptions {
  /// The signature to call: by default "serving_default", or the only one.
  std::string signature = {};
  /// The tags of the SavedModel's graph to load: by default {"serve"}, or those of the only graph.
  std::optional<std::vector<std::string>> tags = {};
  /// Handlers by the name of the op, or of a Keras layer or its class. They take precedence over the built-in ones.
  std::map<std::string, OpHandler> handlers = {};
  /// Computes in float64 whatever the file has in a shorter floating type, inputs and outputs included.
  bool use_float64 = false;
};

/// The part of a model to run. A name is a key of the signature or the name of any tensor in the outermost graph.
struct ModelSelection {
  /// By default, those of the model.
  std::vector<std::string> inputs = {};
  std::vector<std::string> outputs = {};
};

/// A handle to one signature of a loaded model. A call runs as ordinary ops, so every kind of derivative goes through
/// it. One model serves many threads; calls that assign its variables take turns.
class TAPEGRAD_API Model {
 public:
  // There is no move, so that a handle always names a model.
  Model(const Model&) = default;
  Model& operator=(const Model&) & = default;
  ~Model() = default;

  /// The only output, for inputs in the order of `inputs()`. Inputs are never cast. A call by position is refused if
  /// the saved function has another order that could be mistaken for this one: use `run`, or `select` the inputs.
  template <std::convertible_to<Tensor>... Tensors>
  Tensor operator()(const Tensors&... inputs) const {
    const std::array<Tensor, sizeof...(Tensors)> list{inputs...};
    return only_output(list);
  }

  /// Every output in the order of `outputs()`, for inputs in the order of `inputs()`.
  std::vector<Tensor> call(const std::vector<Tensor>& inputs) const;
  /// The same into the caller's list, which has a place for each output.
  void call(std::span<const Tensor> inputs, std::span<Tensor> outputs) const;

  /// The named outputs, or by default all, under the names by which they were asked for. Only the ops and the inputs
  /// that they depend on are needed.
  std::map<std::string, Tensor> run(const std::map<std::string, Tensor>& inputs,
                                    const std::vector<std::string>& outputs = {}) const;

  /// In a Keras or ONNX model's order, or for a SavedModel by name with x9 before x10, unless they were selected.
  const std::vector<TensorSpec>& inputs() const;
  const std::vector<TensorSpec>& outputs() const;

  /// The keys of all the signatures in the file.
  std::vector<std::string> signatures() const;
  /// Another signature, on the same variables.
  Model signature(std::string_view key) const;
  /// A model with just these inputs and outputs, in this order, on the same variables.
  Model select(const ModelSelection& selection) const;

  /// The variables that the file's signatures use, each under a name of its own.
  std::vector<Variable> variables() const;
  std::vector<Variable> trainable_variables() const;
  Variable variable(std::string_view name) const;

  /// Freezes its variables, so that tapes and optimizers leave them alone. Its own graph may still assign them.
  void freeze() const {
    for (const Variable& each : variables()) each.freeze();
  }
  /// Unfreezes its variables.
  void unfreeze() const {
    for (const Variable& each : variables()) each.unfreeze();
  }

  /// Whether a call assigns variables.
  bool is_stateful() const;

  /// Whether the model's ops prove that calls on a few rows at a time give the outputs and gradients of one call on
  /// all, however many there are. It follows the ops through calls on the first rows of `sample`, which change nothing.
  bool has_independent_rows(const std::vector<Tensor>& sample) const;

  /// The same model on copies of the variables.
  Model clone() const;

 private:
  friend TAPEGRAD_API Model load_model(const std::filesystem::path& path, const LoadModelOptions& options);
  friend TAPEGRAD_API std::string to_string(const Model& model);
  friend TAPEGRAD_API Model detail::with_constant_weights(const Model& model);
  friend const std::vector<TensorSpec>& detail::rival_order(const Model& model);

  explicit Model(detail::ModelState state);
  Tensor only_output(std::span<const Tensor> inputs) const;

  std::shared_ptr<const detail::ModelState> state_;
};

/// Loads a Keras or ONNX file, a frozen TensorFlow graph, or a SavedModel from its folder or from the `saved_model.pb`
/// in it. The content decides which it is. It reads nothing outside the model's folder.
TAPEGRAD_API Model load_model(const std::filesystem::path& path, const LoadModelOptions& options = {});

/// The signatures with their inputs and outputs, and the count of parameters.
TAPEGRAD_API std::string to_string(const Model& model);
TAPEGRAD_API std::ostream& operator<<(std::ostream& stream, const Model& model);

/// The names of the TensorFlow ops that have a built-in handler, sorted.
TAPEGRAD_API std::vector<std::string> supported_tensorflow_ops();

/// The same for ONNX.
TAPEGRAD_API std::vector<std::string> supported_onnx_ops();

}  // namespace tapegrad
