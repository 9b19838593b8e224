// Loading a model and inspecting it.
#include "capi/model.hpp"

#include <algorithm>

#include "capi/arrays.hpp"
#include "capi/call.hpp"
#include "capi/status.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
struct tapegrad_options {
  tapegrad::LoadModelOptions load;
  tapegrad::ModelSelection selection;
  int threads = 1;
};

tapegrad_model::tapegrad_model(const tapegrad::Model& loaded, int thread_count)
    : model(tapegrad::detail::with_constant_weights(loaded)),
      inputs(model.inputs()),
      outputs(model.outputs()),
      threads(thread_count),
      state(model.is_stateful() ? model.variables() : std::vector<tapegrad::Variable>()) {}

namespace tapegrad::capi {
namespace {

const char* text_of(const char* text, const char* name) { return &required(text, name); }

tapegrad_spec described(const TensorSpec& spec) {
  return {spec.name.c_str(), spec.dtype ? code_of(*spec.dtype) : TAPEGRAD_UNKNOWN_DTYPE,
          spec.shape ? static_cast<int>(spec.shape->size()) : -1, spec.shape ? spec.shape->data() : nullptr};
}

std::size_t index_of(std::span<const TensorSpec> specs, const char* name, const char* role) {
  const std::string_view wanted = text_of(name, "name");
  auto found = std::ranges::find(specs, wanted, &TensorSpec::name);
  if (found == specs.end()) found = std::ranges::find(specs, wanted, &TensorSpec::tensor_name);
  if (found == specs.end()) {
    refuse(TAPEGRAD_ERROR_VALUE, {"there is no ", role, " \"", name, "\". The model has ", listed(specs, role), "."});
  }
  return static_cast<std::size_t>(found - specs.begin());
}

}  // namespace

const TensorSpec& spec_at(std::span<const TensorSpec> specs, std::size_t index, const char* role) {
  if (index >= specs.size()) {
    refuse(TAPEGRAD_ERROR_INDEX,
           {"there is no ", role, " ", index, ". The model has ", listed(specs, role), ", numbered from 0."});
  }
  return specs[index];
}

}  // namespace tapegrad::capi

using namespace tapegrad::capi;

tapegrad_status tapegrad_options_create(tapegrad_options** options) {
  return guarded(__func__, [&] {
    tapegrad_options*& result = required(options, "options");
    result = new tapegrad_options;
  });
}

void tapegrad_options_free(tapegrad_options* options) { delete options; }

tapegrad_status tapegrad_options_set_signature(tapegrad_options* options, const char* signature) {
  return guarded(__func__, [&] { required(options, "options").load.signature = text_of(signature, "signature"); });
}

tapegrad_status tapegrad_options_add_tag(tapegrad_options* options, const char* tag) {
  return guarded(__func__, [&] {
    auto& tags = required(options, "options").load.tags;
    const char* text = text_of(tag, "tag");
    (tags ? *tags : tags.emplace()).emplace_back(text);
  });
}

tapegrad_status tapegrad_options_add_input(tapegrad_options* options, const char* name) {
  return guarded(__func__, [&] { required(options, "options").selection.inputs.emplace_back(text_of(name, "name")); });
}

tapegrad_status tapegrad_options_add_output(tapegrad_options* options, const char* name) {
  return guarded(__func__, [&] { required(options, "options").selection.outputs.emplace_back(text_of(name, "name")); });
}

tapegrad_status tapegrad_options_set_float64(tapegrad_options* options, int enabled) {
  return guarded(__func__, [&] { required(options, "options").load.use_float64 = enabled != 0; });
}

tapegrad_status tapegrad_options_set_threads(tapegrad_options* options, int count) {
  return guarded(__func__, [&] {
    tapegrad_options& settings = required(options, "options");
    const tapegrad::ThreadScope checked(count);
    settings.threads = count;
  });
}

tapegrad_status tapegrad_load(const char* path, const tapegrad_options* options, tapegrad_model** model) {
  return guarded(__func__, [&] {
    required(model, "model") = nullptr;
    const tapegrad_options settings = options ? *options : tapegrad_options();
    const Isolation isolation(settings.threads);
    const tapegrad::Model whole = tapegrad::load_model(text_of(path, "path"), settings.load);
    *model = new tapegrad_model(whole.select(settings.selection), settings.threads);
  });
}

void tapegrad_free(tapegrad_model* model) { delete model; }

tapegrad_status tapegrad_input_count(const tapegrad_model* model, size_t* count) {
  return guarded(__func__, [&] { required(count, "count") = required(model, "model").inputs.size(); });
}

tapegrad_status tapegrad_output_count(const tapegrad_model* model, size_t* count) {
  return guarded(__func__, [&] { required(count, "count") = required(model, "model").outputs.size(); });
}

tapegrad_status tapegrad_input_spec(const tapegrad_model* model, size_t index, tapegrad_spec* spec) {
  return guarded(__func__,
                 [&] { required(spec, "spec") = described(spec_at(required(model, "model").inputs, index, "input")); });
}

tapegrad_status tapegrad_output_spec(const tapegrad_model* model, size_t index, tapegrad_spec* spec) {
  return guarded(__func__, [&] {
    required(spec, "spec") = described(spec_at(required(model, "model").outputs, index, "output"));
  });
}

tapegrad_status tapegrad_input_index(const tapegrad_model* model, const char* name, size_t* index) {
  return guarded(__func__,
                 [&] { required(index, "index") = index_of(required(model, "model").inputs, name, "input"); });
}

tapegrad_status tapegrad_output_index(const tapegrad_model* model, const char* name, size_t* index) {
  return guarded(__func__,
                 [&] { required(index, "index") = index_of(required(model, "model").outputs, name, "output"); });
}
