// GPT-2, on the weights in a Hugging Face model folder.
#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include <tapegrad/tapegrad.hpp>

namespace gpt2 {

namespace tg = tapegrad;
namespace nn = tapegrad::nn;

/// The settings in `config.json` that the shapes of the weights do not give.
class Config {
 public:
  explicit Config(const std::filesystem::path& path) {
    std::ostringstream contents;
    contents << std::ifstream(path).rdbuf();
    json = contents.str();
    if (value("model_type", "") != "gpt2") throw std::runtime_error(path.string() + " is missing, or is not GPT-2's.");
    require("activation_function", "gelu_new");
    require("tie_word_embeddings", "true");
    require("scale_attn_weights", "true");
    require("scale_attn_by_inverse_layer_idx", "false");
    heads = static_cast<int>(number("n_head", "12"));
    epsilon = number("layer_norm_epsilon", "1e-5");
    embedding_dropout = number("embd_pdrop", "0.1");
    attention_dropout = number("attn_pdrop", "0.1");
    residual_dropout = number("resid_pdrop", "0.1");
  }

  std::string json;
  int heads;
  double epsilon, embedding_dropout, attention_dropout, residual_dropout;

 private:
  // Each setting is one word or number, so it takes no JSON parser to find it.
  std::string value(const std::string& key, const std::string& fallback) const {
    const std::size_t at = json.find('"' + key + '"');
    const std::size_t start = at == std::string::npos ? at : json.find_first_not_of("\": \t\r\n", at + key.size() + 2);
    if (start == std::string::npos) return fallback;
    return json.substr(start, json.find_first_of("\",} \t\r\n", start) - start);
  }

  double number(const std::string& key, const std::string& fallback) const {
    double parsed = 0;
    if (std::istringstream(value(key, fallback)) >> parsed) return parsed;
    throw std::runtime_error("config.json: " + key + " is not a number.");
  }

  void require(const std::string& key, const std::string& usual) const {
    if (value(key, usual) != usual) throw std::runtime_error("config.json: " + key + " must be " + usual + '.');
  }
};

class Model : public nn::Module<Model> {
 public:
  explicit Model(const std::filesystem::path& folder) : config_(folder / "config.json") {
    const auto tensors = tg::io::read_safetensors(folder / "model.safetensors");
    if (tensors.contains("transformer.wte.weight")) prefix_ = "transformer.";
    for (const auto& [name, tensor] : tensors) {
      // Some files hold causal masks, or the embeddings again as the output layer. Neither is a weight of its own.
      if (name.ends_with(".attn.bias") || name.ends_with(".attn.masked_bias") || name == "lm_head.weight") continue;
      weights_.emplace(name, tg::Variable(tensor, {.name = name}));
    }
  }

  /// Writes a folder that this class and Python's `transformers` read.
  void save(const std::filesystem::path& folder) const {
    std::filesystem::create_directories(folder);
    tg::io::write_safetensors(folder / "model.safetensors", {weights_.begin(), weights_.end()},
                              {.metadata = {{"format", "pt"}}});
    if (!(std::ofstream(folder / "config.json") << config_.json << std::flush)) {
      throw std::runtime_error("cannot write " + (folder / "config.json").string() + '.');
    }
  }

  /// The most tokens that it reads at once.
  std::int64_t context() const { return weight("wpe.weight").shape()[0]; }

  /// From `ids[batch, length]` to the logits of the token that follows each.
  tg::Tensor operator()(const tg::Tensor& ids, nn::Mode mode = nn::inference) const {
    const auto rate = [&](double in_training) { return mode == nn::training ? in_training : 0; };
    const tg::Tensor positions = tg::take(weight("wpe.weight"), tg::arange(ids.shape()[1], tg::int64), 0);
    tg::Tensor x = tg::dropout(tg::take(weight("wte.weight"), ids, 0) + positions, rate(config_.embedding_dropout));
    for (int i = 0; weights_.contains(prefix_ + block(i) + "ln_1.weight"); ++i) {
      const tg::Tensor mixed = attend(block(i) + "attn.", norm(block(i) + "ln_1.", x), rate(config_.attention_dropout));
      x += tg::dropout(mixed, rate(config_.residual_dropout));
      const tg::Tensor wide =
          tg::gelu(dense(block(i) + "mlp.c_fc.", norm(block(i) + "ln_2.", x)), {.approximate = true});
      x += tg::dropout(dense(block(i) + "mlp.c_proj.", wide), rate(config_.residual_dropout));
    }
    return tg::matmul(norm("ln_f.", x), tg::transpose(weight("wte.weight")));
  }

  /// The mean loss of predicting each token of `ids[batch, length]` but the first.
  tg::Tensor loss(const tg::Tensor& ids, nn::Mode mode = nn::inference) const {
    const tg::Tensor logits = (*this)(tg::slice(ids, tg::all(), tg::range(0, -1)), mode);
    return tg::mean(tg::sparse_softmax_cross_entropy(logits, tg::slice(ids, tg::all(), tg::range(1, {}))));
  }

  void members(nn::Members& visit) {
    for (auto& [name, variable] : weights_) visit(name, variable);
  }

 private:
  static std::string block(int index) { return "h." + std::to_string(index) + '.'; }

  tg::Tensor weight(const std::string& name) const {
    const auto found = weights_.find(prefix_ + name);
    if (found == weights_.end()) throw std::runtime_error("model.safetensors has no " + prefix_ + name + '.');
    return found->second;
  }

  tg::Tensor dense(const std::string& layer, const tg::Tensor& x) const {
    return tg::linear(x, weight(layer + "weight"), weight(layer + "bias"));
  }

  tg::Tensor norm(const std::string& layer, const tg::Tensor& x) const {
    return tg::layer_norm(x, weight(layer + "weight"), weight(layer + "bias"), {.epsilon = config_.epsilon});
  }

  tg::Tensor attend(const std::string& layer, const tg::Tensor& x, double dropout) const {
    const tg::Tensor packed =
        tg::reshape(dense(layer + "c_attn.", x), {x.shape()[0], x.shape()[1], 3, config_.heads, -1});
    const std::vector<tg::Tensor> parts = tg::unstack(tg::transpose(packed, {2, 0, 3, 1, 4}));
    const tg::Tensor mixed = tg::attention(parts[0], parts[1], parts[2], {.causal = true, .dropout = dropout});
    return dense(layer + "c_proj.", tg::reshape(tg::swapaxes(mixed, 1, 2), x.shape()));
  }

  Config config_;
  std::string prefix_;
  std::map<std::string, tg::Variable> weights_;
};

}  // namespace gpt2
