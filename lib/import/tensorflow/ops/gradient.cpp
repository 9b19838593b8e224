// The ops that a tape inside a saved function leaves for elementwise ops. Like tapegrad's own derivatives, they give
// zero for a zero cotangent even where the slope is infinite.
#include <tapegrad/ops/activation.hpp>
#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/comparison.hpp>

#include "import/tensorflow/op_table.hpp"

namespace tapegrad::importer::tensorflow {
namespace {

constexpr double selu_scale = 1.0507009873554805;
constexpr double selu_alpha = 1.6732632423543772;

}  // namespace

Handlers gradient_handlers() {
  return {
      // These take the op's result, and then the cotangent.
      {"TanhGrad", [](Inputs in) { return absorbing_multiply(1 - square(in[0]), in[1]); }},
      {"SigmoidGrad", [](Inputs in) { return absorbing_multiply(in[0] * (1 - in[0]), in[1]); }},
      {"SqrtGrad", [](Inputs in) { return absorbing_multiply(0.5 / in[0], in[1]); }},
      {"RsqrtGrad", [](Inputs in) { return absorbing_multiply(-0.5 * in[0] * square(in[0]), in[1]); }},
      {"ReciprocalGrad InvGrad", [](Inputs in) { return absorbing_multiply(-square(in[0]), in[1]); }},

      // These take the cotangent, and then the op's input.
      {"ReluGrad", [](Inputs in) { return where(in[1] > 0, in[0], 0); }},
      {"Relu6Grad", [](Inputs in) { return where(in[1] > 0 && in[1] < 6, in[0], 0); }},
      {"LeakyReluGrad",
       [](const Node& node) {
         return [slope = node.real("alpha", 0.2)](Inputs in) { return where(in[1] > 0, in[0], slope * in[0]); };
       }},
      {"SoftplusGrad", [](Inputs in) { return absorbing_multiply(in[0], sigmoid(in[1])); }},
      {"SoftsignGrad", [](Inputs in) { return in[0] / square(1 + abs(in[1])); }},

      // These take the cotangent, and then the op's result.
      {"EluGrad", [](Inputs in) { return absorbing_multiply(in[0], where(in[1] < 0, in[1] + 1, 1)); }},
      {"SeluGrad",
       [](Inputs in) {
         return absorbing_multiply(in[0], where(in[1] < 0, in[1] + selu_scale * selu_alpha, selu_scale));
       }},
  };
}

}  // namespace tapegrad::importer::tensorflow
