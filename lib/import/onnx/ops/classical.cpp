// The ops of ai.onnx.ml that scikit-learn's transformers and differentiable estimators are exported as. Features lie
// along the last axis.
#include <cmath>
#include <string>

#include <tapegrad/ops/activation.hpp>
#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/indexing.hpp>
#include <tapegrad/ops/math.hpp>
#include <tapegrad/ops/matmul.hpp>
#include <tapegrad/ops/norm.hpp>
#include <tapegrad/ops/reduction.hpp>
#include <tapegrad/ops/softmax.hpp>
#include <tapegrad/ops/view.hpp>

#include "core/checks.hpp"
#include "import/onnx/op_table.hpp"
#include "import/passes/float64.hpp"

namespace tapegrad::importer::onnx {
namespace {

using detail::fail;

Tensor as(DType dtype, const Tensor& x) { return x.dtype() == dtype ? x : cast(x, dtype); }

// A list attribute as a vector, or `fallback` alone if it is empty.
Tensor list_of(const Node& node, std::string_view name, DType dtype, double fallback = 0) {
  const std::vector<double> values = node.reals(name);
  return values.empty() ? full({1}, fallback, dtype) : tensor(values, dtype);
}

// A list attribute as a matrix.
Tensor rows_of(const Node& node, std::string_view name, std::int64_t rows, DType dtype) {
  const std::vector<double> values = node.reals(name);
  if (rows < 1 || values.empty() || std::ssize(values) % rows != 0) {
    fail<FileError>(node.op, "the ", values.size(), " ", name, " do not make ", rows, " rows.");
  }
  return tensor(values, {rows, std::ssize(values) / rows}, dtype);
}

const Tensor& for_each_feature(std::string_view op, const Tensor& values, const Tensor& x) {
  if (x.rank() == 0 || (values.size() != 1 && values.size() != x.shape()[-1])) {
    fail<ShapeError>(op, "it has ", values.size(), " values, which is not one for each feature of ", x, ".");
  }
  return values;
}

// A vector is one sample.
Tensor samples_of(std::string_view op, const Tensor& x, DType dtype) {
  if (x.rank() != 1 && x.rank() != 2) fail<ShapeError>(op, "it takes [samples, features], not ", x, ".");
  return as(dtype, x.rank() == 1 ? expand_dims(x, 0) : x);
}

void check_untransformed(const Node& node) {
  const std::string transform = node.text("post_transform", "NONE");
  if (transform != "NONE") unsupported("with post_transform " + transform);
}

Kernel bind_scaler(const Node& node) {
  const DType dtype = default_floating(node);
  return [dtype, offset = list_of(node, "offset", float64), scale = list_of(node, "scale", float64, 1)](Inputs in) {
    const Tensor x = as(float64, in[0]);
    return as(dtype, (x - for_each_feature("Scaler", offset, x)) * for_each_feature("Scaler", scale, x));
  };
}

Kernel bind_normalizer(const Node& node) {
  const std::string kind = node.text("norm", "MAX");
  if (kind != "MAX" && kind != "L1" && kind != "L2") unsupported("with norm " + kind);
  return [by_largest = kind == "MAX", order = kind == "L1" ? 1.0 : 2.0, dtype = default_floating(node)](Inputs in) {
    const Tensor x = as(dtype, in[0]);
    const Tensor size = by_largest ? max(x, -1, keepdims) : norm(x, {.order = order, .axes = -1, .keepdims = true});
    return x / where(size == 0, 1, size);
  };
}

Kernel bind_imputer(const Node& node) {
  const Integers whole = node.integers("imputed_value_int64s");
  const Tensor values = whole.empty() ? list_of(node, "imputed_value_floats", float64) : tensor(whole);
  return [values, missing = node.real("replaced_value_float", 0),
          missing_whole = node.integer("replaced_value_int64", 0)](Inputs in) {
    const Tensor& x = in[0];
    const Tensor absent = !is_floating(x.dtype()) ? x == missing_whole : std::isnan(missing) ? isnan(x) : x == missing;
    return where(absent, as(x.dtype(), for_each_feature("Imputer", values, x)), x);
  };
}

Tensor chosen_features(Inputs in) {
  const Tensor chosen = take(in[0], reshape(in[1], {in[1].size()}), -1);
  return chosen.rank() == 1 ? expand_dims(chosen, 0) : chosen;
}

Kernel bind_linear_regressor(const Node& node) {
  check_untransformed(node);
  const DType dtype = default_floating(node);
  const std::int64_t targets = node.integer("targets", 1);
  const Tensor weights = matrix_transpose(rows_of(node, "coefficients", targets, dtype));
  return [weights, bias = broadcast_to(list_of(node, "intercepts", dtype), {targets})](Inputs in) {
    return linear(samples_of("LinearRegressor", in[0], weights.dtype()), weights, bias);
  };
}

// Gives the label and the scores. Labels that are strings are given as their places in the list.
Kernel bind_linear_classifier(const Node& node) {
  const std::string transform = node.text("post_transform", "NONE");
  if (transform != "NONE" && transform != "LOGISTIC" && transform != "SOFTMAX")
    unsupported("with post_transform " + transform);
  const std::int64_t names = std::ssize(node.texts("classlabels_strings"));
  const Tensor labels = names > 0 ? arange(names, int64) : tensor(node.integers("classlabels_ints"));
  const DType dtype = default_floating(node);
  const Tensor bias = list_of(node, "intercepts", dtype);
  // With one row for two classes, onnxruntime and ONNX's reference give different scores.
  if (labels.size() < 2 || bias.size() != labels.size())
    unsupported("without coefficients and an intercept for each of two or more classes");
  return [labels, bias, transform,
          weights = matrix_transpose(rows_of(node, "coefficients", labels.size(), dtype))](Inputs in) -> Results {
    const Tensor scores = linear(samples_of("LinearClassifier", in[0], weights.dtype()), weights, bias);
    return {take(labels, argmax(scores, 1), 0), transform == "LOGISTIC"  ? sigmoid(scores)
                                                : transform == "SOFTMAX" ? softmax(scores)
                                                                         : scores};
  };
}

// The maps stay a matrix, with a column for each of their keys.
Kernel bind_zip_map(const Node& node) {
  const std::int64_t keys =
      std::ssize(node.texts("classlabels_strings")) + std::ssize(node.integers("classlabels_int64s"));
  return [keys, dtype = default_floating(node)](Inputs in) {
    Tensor values = samples_of("ZipMap", in[0], dtype);
    if (values.shape()[1] != keys) fail<ShapeError>("ZipMap", in[0], " is not a column for each of ", keys, " keys.");
    return values;
  };
}

Kernel bind_one_hot_encoder(const Node& node) {
  if (!node.texts("cats_strings").empty()) unsupported("of string");
  return [categories = tensor(node.integers("cats_int64s")), allows_others = node.integer("zeros", 1) != 0,
          dtype = default_floating(node)](Inputs in) {
    const Tensor matches =
        expand_dims(unchecked_cast(in[0], int64), -1) == categories && !isnan(expand_dims(as(float64, in[0]), -1));
    if (!allows_others && !all(any(matches, -1)).item<bool>())
      fail<ValueError>("OneHotEncoder", in[0], " holds a category that is not among ", to_string(categories), ".");
    return cast(matches, dtype);
  };
}

// It computes in float64, where distances can be had from products without losing the digits of a float32 result.
class SupportVectors {
 public:
  explicit SupportVectors(const Node& node)
      : kernel_(node.text("kernel_type", "LINEAR")),
        weights_(matrix_transpose(rows_of(node, "coefficients", 1, float64))),
        bias_(list_of(node, "rho", float64)),
        one_class_(node.integer("one_class", 0) != 0),
        dtype_(default_floating(node)) {
    check_untransformed(node);
    if (kernel_ != "LINEAR" && kernel_ != "POLY" && kernel_ != "RBF" && kernel_ != "SIGMOID") {
      unsupported("with kernel_type " + kernel_);
    }
    std::vector<double> parameters = node.reals("kernel_params");
    parameters.resize(3);
    gamma_ = parameters[0];
    offset_ = parameters[1];
    degree_ = parameters[2];
    if (const std::int64_t count = node.integer("n_supports", 0); count != 0) {
      vectors_ = matrix_transpose(rows_of(node, "support_vectors", count, float64));
      squared_lengths_ = sum(square(vectors_), 0);
    }
  }

  Tensor operator()(Inputs in) const {
    const Tensor x = samples_of("SVMRegressor", in[0], float64);
    const Tensor score = linear(vectors_.defined() ? similarities(x) : x, weights_, bias_);
    return as(dtype_, one_class_ ? where(score > 0, ones_like(score), -1) : score);
  }

 private:
  Tensor similarities(const Tensor& x) const {
    Tensor products = matmul(x, vectors_);
    if (kernel_ == "POLY") return pow(gamma_ * products + offset_, degree_);
    if (kernel_ == "SIGMOID") return tanh(gamma_ * products + offset_);
    if (kernel_ == "RBF") return exp(gamma_ * (2 * products - sum(square(x), 1, keepdims) - squared_lengths_));
    return products;
  }

  std::string kernel_;
  Tensor weights_;
  Tensor bias_;
  bool one_class_;
  DType dtype_;
  double gamma_ = 0;
  double offset_ = 0;
  double degree_ = 0;
  /// A column for each support vector. Without any, the weights are those of the features.
  Tensor vectors_;
  Tensor squared_lengths_;
};

}  // namespace

Handlers classical_handlers() {
  return {
      {"ai.onnx.ml.Scaler", [](const Node& node) { return bind_scaler(node); }},
      {"ai.onnx.ml.Normalizer", [](const Node& node) { return bind_normalizer(node); }},
      {"ai.onnx.ml.Imputer", [](const Node& node) { return bind_imputer(node); }},
      {"ai.onnx.ml.Binarizer",
       [](const Node& node) {
         return
             [limit = node.real("threshold", 0)](Inputs in) { return cast(as(float64, in[0]) > limit, in[0].dtype()); };
       }},
      {"ai.onnx.ml.ArrayFeatureExtractor", [](Inputs in) { return chosen_features(in); }, {.settings = 0b10}},
      {"ai.onnx.ml.OneHotEncoder", [](const Node& node) { return bind_one_hot_encoder(node); }, {.settings = 0b1}},
      {"ai.onnx.ml.LinearClassifier", [](const Node& node) { return bind_linear_classifier(node); }},
      {"ai.onnx.ml.ZipMap", [](const Node& node) { return bind_zip_map(node); }},
      {"ai.onnx.ml.LinearRegressor", [](const Node& node) { return bind_linear_regressor(node); }},
      {"ai.onnx.ml.SVMRegressor", [](const Node& node) { return SupportVectors(node); }},
  };
}

}  // namespace tapegrad::importer::onnx
