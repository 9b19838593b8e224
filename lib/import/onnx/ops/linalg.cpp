// Matrix products, determinants, and parts of matrices.
#include <tapegrad/ops/linalg.hpp>

#include <map>
#include <string>

#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/einsum.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/indexing.hpp>
#include <tapegrad/ops/joining.hpp>
#include <tapegrad/ops/matmul.hpp>
#include <tapegrad/ops/rearranging.hpp>
#include <tapegrad/ops/slice.hpp>
#include <tapegrad/ops/view.hpp>

#include "core/checks.hpp"
#include "import/onnx/ops/operand_types.hpp"

namespace tapegrad::importer::onnx {
namespace {

using detail::fail;

Tensor scaled(Tensor x, double factor) {
  if (factor == 1) return x;
  return is_floating(x.dtype()) ? std::move(x) * factor : unchecked_cast(cast(x, float64) * factor, x.dtype());
}

class Gemm {
 public:
  explicit Gemm(const Node& node)
      : alpha_(node.real("alpha", 1)),
        beta_(node.real("beta", 1)),
        transpose_a_(node.integer("transA", 0) != 0),
        transpose_b_(node.integer("transB", 0) != 0),
        takes_any_rank_(opset_of(node) >= 29) {}

  Tensor operator()(Inputs in) const {
    if ((takes_any_rank_ ? in[0].rank() == 0 : in[0].rank() != 2) || in[1].rank() != 2) {
      fail<ShapeError>("Gemm", takes_any_rank_ ? "it takes rows and a matrix, not " : "it takes matrices, not ", in[0],
                       " and ", in[1], ".");
    }
    const Tensor a = transpose_a_ && in[0].rank() > 1 ? matrix_transpose(in[0]) : in[0];
    const Tensor b = transpose_b_ ? matrix_transpose(in[1]) : in[1];
    if (!in.has(2) || beta_ == 0) return scaled(matmul(a, b), alpha_);

    const Tensor addend = scaled(in[2], beta_);
    if (alpha_ == 1 && is_floating(a.dtype()) && addend.rank() == 1 && addend.size() == b.shape()[1]) {
      return linear(a, b, addend);
    }
    Tensor product = scaled(matmul(a, b), alpha_);
    if (!detail::broadcasts_to(addend.shape(), product.shape())) {
      fail<ShapeError>("Gemm", "the addend ", addend, " does not broadcast to the product ", product, ".");
    }
    return std::move(product) + addend;
  }

 private:
  double alpha_;
  double beta_;
  bool transpose_a_;
  bool transpose_b_;
  bool takes_any_rank_;
};

// Each row of input 0 times the matrices that it chose. It takes one product for each matrix, and copies none.
Tensor grouped_product(Inputs in, bool is_transposed) {
  constexpr std::string_view op = "GroupedMatMul";
  const Tensor &x = in[0], &choices = in[2];
  const Tensor weights = is_transposed && in[1].rank() == 3 ? matrix_transpose(in[1]) : in[1];
  if (x.rank() != 2 || weights.rank() != 3 || choices.rank() != 2 || weights.shape()[1] != x.shape()[1] ||
      choices.shape()[0] != x.shape()[0] || (in.has(3) && in[3].shape() != detail::without_axis(weights.shape(), 1))) {
    fail<ShapeError>(op, "the rows ", x, ", the weights ", in[1], ", the group_indices ", choices,
                     " and the bias, if any, do not fit together.");
  }
  const Shape shape{x.shape()[0], choices.shape()[1], weights.shape()[2]};
  std::map<std::int64_t, Integers> places;
  for (std::int64_t place = 0; const std::int64_t group : in.integers(2)) {
    if (group < 0 || group >= weights.shape()[0])
      fail<IndexError>(op, "there is no group ", group, " in the weights ", in[1], ".");
    places[group].push_back(place++);
  }
  const DeviceScope beside_rows(x.device());
  if (places.empty()) return zeros(shape, x.dtype());
  std::vector<Tensor> products;
  Integers rows(static_cast<std::size_t>(choices.size()));
  for (std::int64_t row = 0; const auto& [group, own] : places) {
    for (const std::int64_t place : own) rows[static_cast<std::size_t>(place)] = row++;
    const Tensor chosen = take(x, floor_divide(tensor(own), shape[1]), 0), matrix = slice(weights, group);
    products.push_back(in.has(3) ? linear(chosen, matrix, slice(in[3], group)) : matmul(chosen, matrix));
  }
  return reshape(take(concatenate(products), tensor(rows), 0), shape);
}

Kernel bind_einsum(const Node& node) {
  std::string equation = node.text("equation");
  std::erase(equation, ' ');
  return [equation](Inputs in) { return einsum(equation, in.tensors()); };
}

Kernel bind_triangle(const Node& node) {
  return [upper = node.integer("upper", 1) != 0](Inputs in) {
    const std::int64_t offset = in.has(1) ? in.integer(1) : 0;
    return upper ? triu(in[0], offset) : tril(in[0], offset);
  };
}

Kernel bind_eye(const Node& node) {
  return
      [is_typed = node.has("dtype"), dtype = node.dtype("dtype", float32), offset = node.integer("k", 0)](Inputs in) {
        const Tensor& x = in[0];
        if (x.rank() != 2) fail<ShapeError>("EyeLike", "it takes a matrix, not ", x, ".");
        const DeviceScope beside_x(x.device());
        return tril(triu(ones(x.shape(), is_typed ? dtype : x.dtype()), offset), offset);
      };
}

}  // namespace

Handlers linalg_handlers() {
  return {
      {"Gemm", [](const Node& node) { return wrapping(node, Gemm(node)); }, keeps_type},
      {"MatMul", [](const Node& node) { return wrapping(node, [](Inputs in) { return matmul(in[0], in[1]); }); },
       keeps_type},
      {"GroupedMatMul",
       [](const Node& node) {
         return
             [is_transposed = node.integer("transB", 0) != 0](Inputs in) { return grouped_product(in, is_transposed); };
       }},
      {"Einsum", [](const Node& node) { return wrapping(node, bind_einsum(node)); }, keeps_type},
      {"Det", [](Inputs in) { return det(in[0]); }},
      {"Trilu", [](const Node& node) { return bind_triangle(node); }, {.narrow = Narrow::kept, .settings = 0b10}},
      {"EyeLike",
       [](const Node& node) { return bind_eye(node); },
       {.narrow = Narrow::widened, .shape_only = true, .settings = 0b1}},
  };
}

}  // namespace tapegrad::importer::onnx
