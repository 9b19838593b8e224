// Dense layers, embeddings and masking.
#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/einsum.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/indexing.hpp>
#include <tapegrad/ops/math.hpp>
#include <tapegrad/ops/matmul.hpp>
#include <tapegrad/ops/reduction.hpp>
#include <tapegrad/ops/trigonometry.hpp>
#include <tapegrad/ops/view.hpp>

#include "import/keras/layers/activation.hpp"
#include "import/keras/layers/negative_indices.hpp"
#include "import/keras/layers/settings.hpp"
#include "import/keras/layers/table.hpp"
#include "import/keras/layers/tensors.hpp"
#include "ops/recurrent_steps.hpp"

namespace tapegrad::importer::keras {
namespace {

Layer dense(LayerBuilder& builder) {
  accept_merged_lora(builder);
  builder.ignore("input_dim");
  const std::int64_t units = builder["units"].count();
  const Weight kernel = builder.weight("kernel", {-1, units});
  const Weight bias = optional_bias(builder, Integers{units});
  return {.forward = [=, activation = activation_of(builder)](const Call& call) -> Outputs {
            return activation(call, detail::affine(floating_input(call), call[kernel], call[bias]));
          },
          .masks = Masks::keeps};
}

Layer einsum_dense(LayerBuilder& builder) {
  accept_merged_lora(builder);
  builder.ignore("output_shape");  // the kernel's shape shows it
  const std::string equation = builder["equation"].text();
  const Weight kernel = builder.weight("kernel", std::nullopt);
  const Weight bias = builder["bias_axes"].is_null() ? Weight() : builder.weight("bias", std::nullopt);
  return {.forward = [=, activation = activation_of(builder)](const Call& call) -> Outputs {
    Tensor y = einsum(equation, floating_input(call), call[kernel]);
    return activation(call, bias ? std::move(y) + call[bias] : y);
  }};
}

Layer random_fourier_features(LayerBuilder& builder) {
  builder.ignore("scale");  // the first value of a weight
  const std::int64_t units = builder["output_dim"].count();
  const Weight kernel = builder.weight("unscaled_kernel", {-1, units}, false);
  const Weight bias = builder.weight("bias", {units}, false);
  const Weight scale = builder.weight("kernel_scale", {1});
  return {.forward = [=](const Call& call) -> Outputs {
    return cos(linear(floating_input(call), call[kernel] / call[scale], call[bias]));
  }};
}

Masked looked_up(const Tensor& table, const Tensor& tokens, bool masks_zero) {
  const Tensor vectors = take(table, is_integer(tokens.dtype()) ? tokens : cast(tokens, int32), 0);
  return {vectors, masks_zero ? cast(tokens, boolean) : Tensor()};
}

Layer embedding(LayerBuilder& builder) {
  accept_merged_lora(builder);
  builder.ignore("input_length");
  const Weight table = builder.weight("embeddings", {builder["input_dim"].count(), builder["output_dim"].count()});
  const bool masks_zero = builder["mask_zero"].flag(false);
  const bool counts_from_end = builder.writer().is_keras3();
  return {.forward = [=](const Call& call) -> Outputs {
            if (!counts_from_end) check_not_negative("Embedding", call.input());
            return looked_up(call[table], call.input(), masks_zero);
          },
          .masks = masks_zero ? Masks::creates : Masks::drops,
          .autocasts = false};
}

Layer reversible_embedding(LayerBuilder& builder) {
  const std::int64_t tokens = builder["input_dim"].count(), width = builder["output_dim"].count();
  const Weight table = builder.weight("embeddings", {tokens, width});
  const Weight untied =
      builder["tie_weights"].flag(true) ? Weight() : builder.weight("reverse_embeddings", {width, tokens});
  const bool masks_zero = builder["mask_zero"].flag(false);
  const double cap = builder["logit_soft_cap"].real(0);
  return {.forward = [=](const Call& call) -> Outputs {
            const Tensor& x = call.input();
            if (!call["reverse"].flag(false)) return looked_up(call[table], x, masks_zero);
            const Tensor logits = matmul(floating_input(call), untied ? call[untied] : transpose(call[table]));
            return cap == 0 ? logits : tanh(logits / cap) * cap;
          },
          .masks = masks_zero ? Masks::creates : Masks::drops,
          .parameters = "inputs reverse",
          .autocasts = false};
}

Layer masking(LayerBuilder& builder) {
  const Tensor value = builder["mask_value"].is_null() ? tensor(0.0) : builder["mask_value"].tensor();
  // A float32 model compares with the value as float32 has it, and so must the same model in float64.
  const DType stated = builder.uses_float64() ? float32 : float64;
  return {.forward = [=](const Call& call) -> Outputs {
            const Tensor& x = call.input();
            const DType dtype = x.dtype() == float32 ? float32 : stated;
            const Tensor kept = any(cast(x, dtype) != cast(value, dtype), -1);
            return Masked{where(expand_dims(kept, -1), x, 0), kept};
          },
          .masks = Masks::creates};
}

Outputs unchanged(const Call& call) {
  Outputs outputs;
  for (Masked& x : call.inputs().flattened()) outputs.push_back(std::move(x));
  return outputs;
}

Layer identity_layer(LayerBuilder& builder) {
  return {.forward = unchanged, .masks = builder.writer().is_keras3() ? Masks::computes : Masks::drops};
}

// These only add to what training minimizes or reports.
Layer bookkeeping(LayerBuilder& builder) {
  builder.ignore("l1 l2 unconditional aggregation metric_name");
  return {.forward = unchanged, .masks = Masks::computes};
}

}  // namespace

LayerHandlers core_layers() {
  return {
      {"Dense", dense},
      {"EinsumDense", einsum_dense},
      {"RandomFourierFeatures", random_fourier_features},
      {"Embedding", embedding},
      {"ReversibleEmbedding", reversible_embedding},
      {"Masking", masking},
      {"Identity", identity_layer},
      {"ActivityRegularization AddLoss AddMetric", bookkeeping},
  };
}

}  // namespace tapegrad::importer::keras
