// A layer once its config is read, and running it.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "import/keras/layer.hpp"

namespace tapegrad::importer::keras {

/// Where the layers of one run find their weights.
struct CallContext {
  CallContext(DType model_dtype, bool all_in_float64) : floating(model_dtype), is_float64(all_in_float64) {}
  CallContext(const CallContext&) = delete;
  CallContext& operator=(const CallContext&) = delete;
  virtual ~CallContext() = default;

  virtual const Tensor& value_of(Weight weight) const = 0;
  virtual void assign(Weight state, const Tensor& value) const = 0;

  /// For a layer that states no dtype and is given no floating tensor.
  DType floating;
  bool is_float64;
};

/// What a plan must know of a layer, counting those within it.
struct Traits {
  /// Counts `inner` too.
  void add(const Traits& inner);
  /// Those of a call that says whether it is in training, or leaves that to its caller.
  Traits in_call(std::optional<bool> training) const;

  /// Why it cannot run, in words that follow its class's name.
  std::string obstacle;
  std::string obstacle_in_training;
  bool creates_masks = false;
  bool draws = false;
  bool draws_in_training = false;
  bool writes = false;
  bool runs_handler = false;
  bool treats_rows_alike = true;
  /// The calls and the weights within it.
  std::size_t size = 1;
};

struct Network;

struct BuiltLayer {
  bool takes(std::string_view parameter) const;

  std::string name;
  std::string class_name;
  Layer layer;
  std::vector<std::string> parameters;
  /// A user's handler takes whatever it is given.
  bool takes_any_argument = false;
  /// Absent if it computes in the dtype of its input.
  std::optional<DType> dtype;
  bool casts_every_argument = false;
  Traits traits;
  /// Of the layers within it.
  std::size_t depth = 0;
  std::shared_ptr<WeightOwner> weights;
  /// Set if it is a model.
  std::shared_ptr<const Network> network;
};

using Arguments = detail::pool::Vector<Argument>;

/// `arguments` have their parameters for keys, and start with the first.
Outputs run_layer(const BuiltLayer& built, const CallContext& context, Arguments arguments, bool training);

/// The same, with the layer's name in front of what it throws.
Outputs run_inner_layer(const BuiltLayer& built, const CallContext& context, Arguments arguments, bool training);

/// Null if there is none.
const Argument* first_tensor_in(const Argument& argument);

}  // namespace tapegrad::importer::keras
