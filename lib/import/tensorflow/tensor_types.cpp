#include "import/tensorflow/tensor_types.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "core/no_destructor.hpp"
#include "import/wording.hpp"

namespace tapegrad::importer::tensorflow {
namespace {

// The first output of each of `ops` has the type in `attribute`, or else `fallback`.
struct Rule {
  std::string_view attribute;
  std::optional<ElementType> fallback;
  std::string_view ops;
};

// Other ops give their attribute T, if they have one.
constexpr auto rules = std::to_array<Rule>({
    {"", ElementType::boolean,
     "All Any ApproximateEqual Equal Greater GreaterEqual InTopK InTopKV2 IsFinite IsInf IsNan Less LessEqual "
     "LogicalAnd LogicalNot LogicalOr NotEqual"},
    {"", ElementType::float32,
     "CombinedNonMaxSuppression CropAndResize CropAndResizeGradBoxes ExtractGlimpse ExtractGlimpseV2 "
     "FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel ResizeArea ResizeBicubic "
     "ResizeBilinear ScaleAndTranslate SparseMatMul TensorArrayScatterV2 TensorArrayScatterV3 TensorArraySplitV2 "
     "TensorArraySplitV3 TensorArrayWriteV2 TensorArrayWriteV3"},
    {"", ElementType::int32,
     "Bucketize NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionV4 NonMaxSuppressionV5 "
     "NonMaxSuppressionWithOverlaps Rank"},
    {"", ElementType::int64, "SparseFillEmptyRows SparseReorder Where"},
    {"", ElementType::uint8, "PopulationCount"},
    {"DstT", {}, "Cast"},
    {"Tcomplex", ElementType::complex64, "FFT FFT2D FFT3D IFFT IFFT2D IFFT3D RFFT RFFT2D RFFT3D"},
    {"Tidx", ElementType::int32, "Range UnravelIndex"},
    {"Tout",
     {},
     "BatchMatMulV3 Case If LookupTableFindV2 PartitionedCall RandomUniformInt StatefulPartitionedCall StatelessCase "
     "StatelessIf"},
    {"Tout", ElementType::complex64, "Complex"},
    {"Tout", ElementType::float32, "Angle ComplexAbs Imag Real"},
    {"Tparams", {}, "Gather GatherNd GatherV2"},
    {"Treal", ElementType::float32, "IRFFT IRFFT2D IRFFT3D"},
    {"dtype",
     {},
     "Const Empty ImageProjectiveTransformV2 ImageProjectiveTransformV3 Placeholder PlaceholderV2 "
     "PlaceholderWithDefault RandomStandardNormal RandomUniform StatefulRandomBinomial StatelessRandomBinomial "
     "StatelessRandomGammaV2 StatelessRandomPoisson StatelessRandomUniformFullInt StatelessRandomUniformInt "
     "TensorArrayConcatV2 TensorArrayConcatV3 TensorArrayGatherV2 TensorArrayGatherV3 TensorArrayReadV2 "
     "TensorArrayReadV3 TruncatedNormal"},
    {"dtype", ElementType::float32,
     "Dequantize StatelessRandomNormal StatelessRandomNormalV2 StatelessRandomUniform StatelessRandomUniformV2 "
     "StatelessTruncatedNormal StatelessTruncatedNormalV2"},
    {"dtype", ElementType::int32, "HistogramFixedWidth"},
    {"element_dtype", {}, "TensorListConcat TensorListConcatV2 TensorListGather TensorListGetItem TensorListStack"},
    {"out_type", ElementType::int32, "LowerBound Shape ShapeN Size UpperBound"},
    {"output_dtype", ElementType::int64, "Multinomial StatelessMultinomial"},
    {"output_type", ElementType::int64, "ArgMax ArgMin"},
    {"type", {}, "Bitcast"},
});

using RulesByOp = std::unordered_map<std::string, Rule>;

RulesByOp all_rules() {
  RulesByOp by_op;
  for (const std::string& op : supported_tensorflow_ops()) by_op[op] = {"T", {}, {}};
  for (const Rule& rule : rules) {
    for (const std::string_view op : words_of(rule.ops)) by_op[std::string(op)] = rule;
  }
  return by_op;
}

}  // namespace

std::optional<ElementType> type_at(const Graph& graph, Edge edge) {
  static const detail::NoDestructor by_op(all_rules());
  const Node& node = graph.nodes[edge.node];
  const auto rule = (*by_op).find(node.op);
  if (rule == (*by_op).end()) return std::nullopt;
  const auto stated = node.attributes().find(rule->second.attribute);
  const detail::Attribute* value = stated == node.attributes().end() ? nullptr : &stated->second;
  if (const auto* each = std::get_if<std::vector<ElementType>>(value)) {
    return edge.output < each->size() ? std::optional((*each)[edge.output]) : std::nullopt;
  }
  if (edge.output > 0 && node.op != "Split" && node.op != "SplitV" && node.op != "Unpack") return std::nullopt;
  const auto* type = std::get_if<ElementType>(value);
  return type ? *type : rule->second.fallback;
}

Terminal terminal_of(std::string_view name, std::string_view tensor_name, std::optional<ElementType> type,
                     PartialShape shape) {
  Terminal terminal{{std::string(name), std::string(tensor_name), {}, std::move(shape)}, {}, {}};
  if (type) terminal.type_name = name_of(*type);
  if (type && !is_complex(*type)) terminal.spec.dtype = dtype_for(*type);
  return terminal;
}

}  // namespace tapegrad::importer::tensorflow
