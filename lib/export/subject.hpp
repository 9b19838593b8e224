// What is being exported, whether a function or a loaded model, and whether it works on a batch.
#pragma once

#include <tapegrad/export/export_model.hpp>

#include "export/tracer.hpp"

namespace tapegrad::exporter {

/// For each input, whether its first axis has the rows.
using Batch = std::vector<bool>;

struct Subject {
  /// The first axis of the examples in `batch`.
  std::int64_t rows(const Batch& batch) const;
  /// The examples with those cut or repeated to `count` rows.
  Tensors with_rows(const Batch& batch, std::int64_t count) const;

  /// One of `batches` that is declared, or else whose rows the ops keep apart, each giving a row of every output.
  std::optional<Batch> batch_of_examples() const;
  bool has_independent_rows(const Batch& batch) const;

  /// The names of the inputs, and of `count` outputs.
  Names names(std::size_t count) const;
  /// The place among `outputs` of the one that `options.of` names, or of the only one that is floating.
  std::size_t target_among(const Tensors& outputs) const;

  bool wants_derivatives() const { return options.gradient || options.jacobian || options.hessian; }

  Function function;
  Tensors examples;
  ExportOptions options;
  /// What may be a batch, the likeliest first, and whether a model's file or the options say that it is.
  std::vector<Batch> batches = {};
  bool is_batch_declared = false;
  std::optional<Model> model = {};
};

Subject subject_of(const Function& function, const Tensors& examples, const ExportOptions& options);
Subject subject_of(const Model& model, const Tensors& examples, const ExportOptions& options);

/// Each must be text, and none may be another's.
void check_names(const Names& names);

/// The places of the floating inputs, of which there must be one.
std::vector<std::size_t> differentiated_places(const Tensors& inputs);

}  // namespace tapegrad::exporter
