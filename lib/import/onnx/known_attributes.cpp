#include "import/onnx/known_attributes.hpp"

#include <algorithm>
#include <charconv>

#include "core/fail.hpp"
#include "core/no_destructor.hpp"
#include "import/graph/kernel.hpp"
#include "import/onnx/node_facts.hpp"
#include "import/wording.hpp"

namespace tapegrad::importer::onnx {
namespace {

using detail::message;

// Ops, and after a colon their attributes. `name?` is a flag. `name<7` and `name>7` are read only in the opsets before
// or after 7. One that is in brackets is not read, since it has no effect on the types that we compute in, or only
// permits what we do anyway.
constexpr std::string_view known =
    "Add And Div Equal Greater Less Mul Or Pow Sub Xor: axis<7 broadcast?<7 "
    "AffineGrid GridSample: align_corners? "
    "ArgMax ArgMin: axis keepdims? select_last_index? "
    "Attention: is_causal? kv_num_heads left_window_size>24 q_num_heads qk_matmul_output_mode right_window_size>24 "
    "scale softcap softmax_precision "
    "AveragePool: count_include_pad? "
    "AveragePool LpPool MaxPool: ceil_mode? "
    "AveragePool Conv ConvInteger ConvTranspose LpPool MaxPool QLinearConv: auto_pad dilations kernel_shape pads "
    "strides "
    "BatchNormalization: epsilon is_test?<14 momentum spatial? training_mode?>13 "
    "Bernoulli Multinomial RandomNormal RandomNormalLike RandomUniform RandomUniformLike: dtype seed "
    "BitShift: direction "
    "BlackmanWindow HammingWindow HannWindow: output_datatype periodic? "
    "BitCast Cast: to "
    "Cast CastLike: round_mode saturate? "
    "CausalConvWithState: activation dilation>28 "
    "Celu Elu LeakyRelu SwiGLU Swish ThresholdedRelu: alpha "
    "CenterCropPad MeanVarianceNormalization: axes "
    "Clip: max<11 min<11 "
    "Col2Im: dilations pads strides "
    "Compress Concat Flatten Gather GatherElements Hardmax LogCumSumExp LogSoftmax OneHot Scatter "
    "ScatterElements Softmax: axis "
    "ConcatFromSequence: axis new_axis? "
    "Constant: sparse_value value value_float value_floats value_int value_ints value_string value_strings "
    "ConstantOfShape: value "
    "Conv ConvInteger ConvTranspose QLinearConv: group "
    "ConvTranspose: output_padding output_shape "
    "CumProd CumSum: exclusive? reverse? "
    "DFT: axis<20 inverse? onesided? "
    "DeformConv: dilations group kernel_shape offset_group pads strides "
    "DepthToSpace SpaceToDepth: blocksize "
    "DepthToSpace: mode "
    "DequantizeLinear QuantizeLinear: axis block_size output_dtype "
    "Dropout: is_test?<7 ratio seed "
    "Einsum: equation "
    "EyeLike: dtype k "
    "GRU LSTM RNN: activation_alpha activation_beta activations clip direction hidden_size layout? [output_sequence] "
    "GRU: linear_before_reset? "
    "GatherND: batch_dims "
    "GeGLU Gelu: approximate "
    "Gemm: alpha beta [broadcast] transA? transB? "
    "GlobalLpPool LpPool: p "
    "GridSample: mode padding_mode "
    "GroupNormalization: epsilon num_groups stash_type "
    "GroupedMatMul: transB "
    "HammingWindow: alpha>28 beta>28 "
    "HardSigmoid: alpha beta "
    "If: else_branch then_branch "
    "InstanceNormalization: epsilon "
    "IsInf: detect_negative? detect_positive? "
    "LRN: alpha beta bias size "
    "LSTM: input_forget? "
    "LayerNormalization RMSNormalization: axis epsilon stash_type "
    "LinearAttention: [chunk_size] kv_num_heads q_num_heads scale update_rule v_num_heads>28 "
    "Loop Scan SequenceMap: body "
    "LpNormalization: axis p "
    "MaxPool: storage_order? "
    "MaxUnpool: kernel_shape pads strides "
    "MeanVarianceNormalization: epsilon>28 "
    "MelWeightMatrix: output_datatype "
    "Mod: fmod? "
    "Multinomial: sample_size "
    "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss: ignore_index reduction "
    "NonMaxSuppression: center_point_box? "
    "Optional: [type] "
    "Pack Unpack: axis bits group_size radix "
    "Pack: output_type "
    "Pad: mode paddings<2 pads<11 value<11 "
    "QuantizeLinear: precision saturate? "
    "RandomNormal RandomNormalLike: mean scale "
    "RandomNormal RandomUniform: shape "
    "RandomUniform RandomUniformLike: high low "
    "Range: [stash_type] "
    "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
    "ReduceSumSquare: axes keepdims? noop_with_empty_axes? "
    "Reshape: allowzero? shape<5 "
    "Resize: antialias? axes coordinate_transformation_mode>10 cubic_coeff_a exclude_outside? extrapolation_value "
    "keep_aspect_ratio_policy mode nearest_mode>10 "
    "ReverseSequence: batch_axis time_axis "
    "RoiAlign: coordinate_transformation_mode mode output_height output_width sampling_ratio spatial_scale "
    "RotaryEmbedding: interleaved? num_heads rotary_embedding_dim "
    "STFT: onesided? "
    "Scan: directions?<9 num_scan_inputs scan_input_axes scan_input_directions?>8 scan_output_axes "
    "scan_output_directions? "
    "ScatterElements ScatterND: reduction "
    "Selu: alpha gamma "
    "SequenceEmpty: dtype "
    "Shape: end start "
    "Shrink: bias lambd "
    "Slice: axes<10 ends<10 starts<10 "
    "SpaceToDepth: mode>27 "
    "Split: axis num_outputs split "
    "SplitToSequence: axis keepdims? "
    "Squeeze Unsqueeze: axes<13 "
    "TensorScatter: axis mode "
    "TopK: axis k<10 largest? [sorted] "
    "Transpose: perm "
    "Trilu: upper? "
    "Unique: axis sorted? "
    "Upsample: height_scale mode scales width_scale "
    "ai.onnx.ml.Binarizer: threshold "
    "ai.onnx.ml.Imputer: imputed_value_floats imputed_value_int64s replaced_value_float replaced_value_int64 "
    "ai.onnx.ml.LinearClassifier: classlabels_ints classlabels_strings coefficients intercepts [multi_class] "
    "post_transform "
    "ai.onnx.ml.LinearRegressor: coefficients intercepts post_transform targets "
    "ai.onnx.ml.Normalizer: norm "
    "ai.onnx.ml.OneHotEncoder: cats_int64s cats_strings zeros? "
    "ai.onnx.ml.SVMClassifier: classlabels_ints classlabels_strings coefficients kernel_params kernel_type "
    "post_transform prob_a prob_b rho support_vectors vectors_per_class "
    "ai.onnx.ml.SVMRegressor: coefficients kernel_params kernel_type n_supports one_class? post_transform rho "
    "support_vectors "
    "ai.onnx.ml.Scaler: offset scale "
    "ai.onnx.ml.ZipMap: classlabels_int64s classlabels_strings";

// By op and attribute, the marks that follow the attribute's name.
using Table = std::map<std::pair<std::string_view, std::string_view>, std::string_view>;

Table parsed_table() {
  Table table;
  std::vector<std::string_view> ops;
  bool after_colon = false;
  for (std::string_view word : words_of(known)) {
    if ((word[0] >= 'A' && word[0] <= 'Z') || word.starts_with("ai.")) {
      if (after_colon) ops.clear();
      after_colon = word.ends_with(':');
      ops.push_back(word.substr(0, word.find(':')));
      continue;
    }
    if (word.starts_with('[')) word.remove_prefix(1);
    const std::string_view name = word.substr(0, word.find_first_of("?<>]"));
    for (const std::string_view op : ops) table[{op, name}] = word.substr(name.size());
  }
  return table;
}

bool is_read_in(std::int64_t opset, std::string_view marks) {
  const std::size_t sign = marks.find_first_of("<>");
  if (sign == std::string_view::npos) return true;
  std::int64_t bound = 0;
  std::from_chars(marks.data() + sign + 1, marks.data() + marks.size(), bound);
  return marks[sign] == '<' ? opset < bound : opset > bound;
}

void check_flags(std::string_view name, const detail::Attribute& value) {
  const auto check = [&](std::int64_t flag) {
    if (flag != 0 && flag != 1) unsupported(message("with ", name, " ", flag, ", which is neither 0 nor 1"));
  };
  if (const auto* flag = std::get_if<std::int64_t>(&value)) check(*flag);
  if (const auto* flags = std::get_if<Integers>(&value)) std::ranges::for_each(*flags, check);
}

}  // namespace

void check_attributes(const Node& node, const Settings& settings) {
  static const detail::NoDestructor table(parsed_table());
  for (const auto& [name, attribute] : settings) {
    // ONNX leaves names that start with two underscores to tools. The other is a hint on memory, in the first opsets.
    if (name.starts_with("__") || name == "consumed_inputs") continue;
    const auto found = (*table).find({node.op, name});
    if (found == (*table).end() || !is_read_in(opset_of(node), found->second)) {
      unsupported(message("with the attribute ", name, ", which is unknown in opset ", opset_of(node)));
    }
    const auto value = node.attributes().find(name);
    if (found->second.starts_with('?') && value != node.attributes().end()) check_flags(name, value->second);
  }
}

}  // namespace tapegrad::importer::onnx
