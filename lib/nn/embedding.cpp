#include <tapegrad/nn/embedding.hpp>
#include <tapegrad/ops/indexing.hpp>

#include "nn/layer.hpp"

namespace tapegrad::nn {

Embedding::Embedding(std::int64_t count, std::int64_t features, const EmbeddingOptions& options)
    : embeddings(detail::new_weight("Embedding", "embeddings", {count, features}, options.embeddings_initializer,
                                    options.dtype)) {}

Tensor Embedding::operator()(const Tensor& ids, Mode /*mode*/) const {
  detail::check_integer("Embedding", "ids", ids);
  return detail::in_name_of("Embedding", [&] { return take(embeddings, ids, 0); });
}

void Embedding::members(Members& visit) { visit("embeddings", embeddings); }

}  // namespace tapegrad::nn
