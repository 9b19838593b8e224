// Building a model's layers from its config.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "import/keras/topology.hpp"
#include "import/keras/weights.hpp"

namespace tapegrad::importer::keras {

/// What a file holds, whichever kind it is.
struct StoredModel {
  Writer writer;
  Config config;
  Hdf5Objects weights;
  /// A file under an archive's "assets/".
  std::function<std::optional<std::string>(const std::string& name)> asset;
};

class ModelBuilder {
 public:
  ModelBuilder(const StoredModel& saved, const LoadModelOptions& options)
      : saved_(saved), options_(options), weights_(saved.weights, saved.writer) {}

  /// The whole model, with its weights bound.
  std::shared_ptr<const BuiltLayer> build();

  const WeightTable& weights() const { return weights_; }

 private:
  friend class WeightBuilder;
  friend class LayerBuilder;

  /// Where a layer lies within `parent`.
  struct Place {
    WeightOwner& parent;
    /// What it adds to the names of variables, if that is not its own name.
    std::string_view attribute;
    std::string path;
  };

  std::shared_ptr<const BuiltLayer> build(const Config& serialized, const Config& config, const Place& place);
  BuiltLayers build_each(const Config& list, WeightOwner& parent, std::string_view attributes);
  std::shared_ptr<const BuiltLayer> built_before(const Config& serialized, const Place& place) const;
  void define(BuiltLayer& built, const Config& serialized, const Config& config);
  void define_model(BuiltLayer& built, const Config& serialized);
  InnerLayer within_wrapper(std::shared_ptr<const BuiltLayer> inner);
  const OpHandler* handler_for(const Config& serialized, const std::string& name) const;

  const StoredModel& saved_;
  const LoadModelOptions& options_;
  WeightTable weights_;
  /// The layers that are being built, from the outermost on.
  std::vector<BuiltLayer*> open_;
  std::size_t count_ = 0;
  /// Layers with weights, by their class and name, each with the id that marks it as shared.
  std::map<std::string, std::pair<std::shared_ptr<const BuiltLayer>, std::int64_t>> with_weights_;
};

}  // namespace tapegrad::importer::keras
