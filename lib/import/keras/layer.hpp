// How a Keras layer is written.
//
// A layer is a function that runs once, while the file is loaded. It reads the config, declares the weights, and
// returns a closure over public ops:
//
//     Layer dense(LayerBuilder& builder) {
//       const std::int64_t units = builder["units"].count();
//       const Weight kernel = builder.weight("kernel", {-1, units});
//       const Weight bias = builder["use_bias"].flag(true) ? builder.weight("bias", {units}) : Weight();
//       return {.forward = [=](const Call& call) -> Outputs {
//                 const Tensor y = matmul(call.input(), call[kernel]);
//                 return bias ? y + call[bias] : y;
//               },
//               .masks = Masks::keeps};
//     }
//
// No shape is inferred: the closure sees the real ones. What it or the function throws gets the layer's name put in
// front. Either may call `unsupported("with ...")`, but only the function's refusal comes as the model is loaded.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <tapegrad/import/model.hpp>

#include "import/keras/call.hpp"
#include "import/keras/config.hpp"

namespace tapegrad::importer::keras {

/// What becomes of masks. A layer sees those of its arguments whichever it is.
enum class Masks : std::uint8_t {
  drops,     // its outputs have none
  keeps,     // each output is given `call.mask()`, as by Keras's `supports_masking`
  computes,  // `forward` returns them, and has none to return unless an argument or an inner layer has one
  creates,   // `forward` returns them, even from arguments that have none
};

/// What a layer does in a call that the model was built to make with `training=True`, as for Monte Carlo dropout.
enum class InTraining : std::uint8_t {
  same,
  draws,        // `forward` heeds `call.training()` by drawing random numbers
  unsupported,  // such a call is refused
};

struct Layer {
  /// Any thread may call it. It may not keep a reference to the builder or the config.
  std::function<Outputs(const Call&)> forward;
  Masks masks = Masks::drops;
  /// The parameters of its `call` in Python's order, between spaces. It always takes `mask` and `training` by name. A
  /// call with any other argument that is not None is refused as the model is loaded.
  std::string parameters = "inputs";
  InTraining in_training = InTraining::same;
  /// Whether floating tensors are cast to `call.dtype()`: in Keras 2 those of the first argument, in Keras 3 all.
  bool autocasts = true;
  /// Whether it would run the same ops on any number of rows, as run/row_roles.hpp explains. It may use that number in
  /// a shape, but one that slices the first axis, numbers the rows or returns a length must say no.
  bool treats_rows_alike = true;
  /// Whether it takes the masks off its arguments, so that the layers which Keras runs after it see them without.
  bool strips_masks = false;
};

struct BuiltLayer;

/// A layer or a whole model within a wrapper. What it may do, such as create masks or draw, counts for the wrapper too.
class InnerLayer {
 public:
  struct Keyword {
    std::string_view name;
    Argument value;
  };

  explicit InnerLayer(std::shared_ptr<const BuiltLayer> built) : built_(std::move(built)) {}

  /// Runs it within the wrapper's `call`, with its own casts and its own rule for masks. A model takes a list for its
  /// inputs if it has several. A keyword that is none is left out.
  Outputs operator()(const Call& call, Argument inputs, std::vector<Keyword> keywords = {}) const;

  /// Whether that is one of its `parameters`.
  bool takes(std::string_view parameter) const;
  Masks masks() const;

 private:
  std::shared_ptr<const BuiltLayer> built_;
};

struct WeightOwner;
class ModelBuilder;

/// Declares the weights of a layer, or of a part of it. They are matched with the file's once the whole model is built,
/// and a stored weight that is missing, is left over or has another shape is an error.
class WeightBuilder {
 public:
  WeightBuilder(ModelBuilder& model, WeightOwner& owner) : model_(model), owner_(owner) {}

  /// The next weight, in the order in which Keras makes them. `shape` has -1 for a length that depends on the input,
  /// and is `std::nullopt` if the rank does. `trainable` is what `add_weight` is told, whatever the layer's own flag.
  Weight weight(std::string_view name, const PartialShape& shape, bool trainable = true);
  Weight weight(std::string_view name, std::initializer_list<std::int64_t> shape, bool trainable = true) {
    return weight(name, PartialShape(std::in_place, shape), trainable);
  }

  /// For the weights of a sublayer that has no config in the file, such as an LSTM's "cell". `attributes` are the paths
  /// under which versions of Keras store it in an archive, between spaces: "query_dense _query_dense". The first goes
  /// into the names of the variables. Parts are declared in the order in which Keras makes them, as HDF5 files keep it.
  WeightBuilder part(std::string_view attributes);

 protected:
  ModelBuilder& model_;
  WeightOwner& owner_;
};

/// What a layer's function is given.
class LayerBuilder : public WeightBuilder {
 public:
  LayerBuilder(ModelBuilder& model, WeightOwner& owner, std::string_view class_name, const Config& config)
      : WeightBuilder(model, owner), class_name_(class_name), config_(config) {}

  /// The name under which the table has it, for a function that serves several.
  std::string_view class_name() const { return class_name_; }
  const Writer& writer() const;
  /// The option of that name, under which no result may be float32.
  bool uses_float64() const;

  /// A setting. One that the function leaves unread is refused by name, unless it is null or cannot matter: `name`,
  /// `trainable`, `dtype`, `autocast`, `seed`, the input's shape, and every initializer, regularizer and constraint.
  const Config& operator[](std::string_view key) const { return config_[key]; }
  const Config& config() const { return config_; }
  /// Accepts the settings with these keys, between spaces, whatever they are.
  void ignore(std::string_view keys) const;
  /// Accepts whatever weights the file has for a layer that declares none.
  void ignore_weights();

  /// Builds the layer, the cell or the model that `serialized` describes by its "class_name" and "config". `attributes`
  /// is as for `part`.
  InnerLayer layer(const Config& serialized, std::string_view attributes);
  /// The same with some settings changed, as `Bidirectional` turns `go_backwards`. `changes` is a JSON object.
  InnerLayer layer(const Config& serialized, std::string_view attributes, std::string_view changes);
  /// The same for a list that Keras keeps in one attribute, such as the "cells" of `StackedRNNCells`.
  std::vector<InnerLayer> layers(const Config& list, std::string_view attributes);

  /// A variable of zeros that the file does not store, and `Call::assign` sets. It makes the model stateful.
  Weight state(std::string_view name, const Shape& shape);
  /// The length of the first axis of the model's first input, or -1 if it is free.
  std::int64_t batch_size() const;

  /// A file that an archive keeps for this layer, such as "vocabulary.txt".
  std::optional<std::string> asset(std::string_view file) const;

  /// The user's handler of that name, as for a custom activation, or an empty function.
  OpHandler handler(const std::string& name);

 private:
  std::string_view class_name_;
  const Config& config_;
};

/// A line in the table of layers, which `table_of` in graph/handler.hpp can gather.
struct LayerHandler {
  /// Its classes, between spaces. An op that Keras 3 stores as a layer has "ops." in front, so "ops.Add" is not "Add".
  std::string_view names;
  Layer (*build)(LayerBuilder&);
};

/// The line for a class of Keras's own, or null. The table is in layers/, and lacks only `InputLayer` and the models.
const LayerHandler* find_layer(std::string_view class_name);

}  // namespace tapegrad::importer::keras
