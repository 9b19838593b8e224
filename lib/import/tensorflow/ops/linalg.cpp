// Products of matrices and tensors.
#include <tapegrad/ops/einsum.hpp>
#include <tapegrad/ops/matmul.hpp>
#include <tapegrad/ops/view.hpp>

#include "core/checks.hpp"
#include "import/tensorflow/op_table.hpp"

namespace tapegrad::importer::tensorflow {
namespace {

auto product(bool transpose_a, bool transpose_b) {
  return [=](Inputs in) {
    const Tensor& a = in[0];
    const Tensor& b = in[1];
    if (a.rank() < 2 || b.rank() < 2) detail::check_rank_at_least("matmul", a.rank() < 2 ? a : b, 2);
    return matmul(transpose_a ? matrix_transpose(a) : a, transpose_b ? matrix_transpose(b) : b);
  };
}

}  // namespace

Handlers linalg_handlers() {
  return {
      {"MatMul",
       [](const Node& node) { return product(node.flag("transpose_a", false), node.flag("transpose_b", false)); }},
      {"BatchMatMul BatchMatMulV2 BatchMatMulV3",
       [](const Node& node) { return product(node.flag("adj_x", false), node.flag("adj_y", false)); }},
      {"Einsum",
       [](const Node& node) {
         return [equation = node.text("equation")](Inputs in) { return einsum(equation, in.tensors()); };
       }},
  };
}

}  // namespace tapegrad::importer::tensorflow
