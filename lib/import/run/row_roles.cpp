#include "import/run/row_roles.hpp"

#include <unordered_map>

#include "core/no_destructor.hpp"
#include "import/wording.hpp"

namespace tapegrad::importer {
namespace {

// An op belongs here if its handler touches the rows only through ops, and uses no length but as a shape. Roll does
// not, since a shift of 6 leaves 2 rows in place. Nor does Trilu, whose mask numbers the rows, or GatherElements, which
// cuts its data to the length of its indices.
constexpr std::string_view run_the_same_ops =
    "Abs AccumulateNV2 Acos Acosh Add AddN AddV2 All And Angle Any ApproximateEqual ArgMax ArgMin Asin Asinh Atan "
    "Atan2 Atanh AveragePool AvgPool AvgPool3D BatchMatMul BatchMatMulV2 BatchMatMulV3 BatchNormalization "
    "BatchToSpace BatchToSpaceND BiasAdd BiasAddV1 BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Bucketize Cast "
    "CastLike Ceil Celu CheckNumerics CheckNumericsV2 Cholesky Clip ClipByValue Complex ComplexAbs Concat "
    "ConcatFromSequence ConcatV2 Conj Conv Conv2D Conv2DBackpropInput Conv3D Conv3DBackpropInputV2 ConvTranspose Cos "
    "Cosh Cross CumSum Cumprod Cumsum DeepCopy DepthToSpace DepthwiseConv2dNative DequantizeLinear Det Digamma Div "
    "DivNoNan Dropout Einsum Elu EluGrad EmptyTensorList EnsureShape Equal Erf Erfc EuclideanNorm Exp ExpandDims "
    "Expm1 FFT FFT2D FFT3D FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel Flatten "
    "Floor FloorDiv FloorMod FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3 GRU Gather GatherV2 Gelu Gemm "
    "GlobalAveragePool GlobalLpPool GlobalMaxPool Greater GreaterEqual GreaterOrEqual GroupNormalization HardSigmoid "
    "HardSwish Hardmax IFFT IFFT2D IFFT3D IRFFT IRFFT2D IRFFT3D Identity IdentityN Imag InstanceNormalization Inv "
    "Invert IsFinite IsInf IsNaN IsNan LRN LSTM LayerNormalization LeakyRelu LeakyReluGrad LeftShift Less LessEqual "
    "LessOrEqual Lgamma Log Log1p LogMatrixDeterminant LogSoftmax LogicalAnd LogicalNot LogicalOr Loop "
    "LpNormalization LpPool MatMul MatrixDeterminant MatrixInverse MatrixSolve MatrixTriangularSolve Max MaxPool "
    "MaxPool3D MaxPoolV2 Maximum Mean Min Minimum MirrorPad Mish Mod Mul MulNoNan Neg Not NotEqual OneHot Or PRelu "
    "Pack Pad PadV2 Pow PreventGradient Prod Qr QuantizeLinear RFFT RFFT2D RFFT3D RMSNormalization RNN Real RealDiv "
    "Reciprocal ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
    "ReduceSumSquare Relu Relu6 Relu6Grad ReluGrad Reshape ResizeArea ResizeBicubic ResizeBilinear "
    "ResizeNearestNeighbor ResourceGather Reverse ReverseV2 RightShift Rint Round Rsqrt RsqrtGrad Scan Select "
    "SelectV2 SelfAdjointEigV2 Selu SeluGrad SequenceAt SequenceConstruct SequenceInsert SequenceMap Shrink Sigmoid "
    "SigmoidGrad Sign Sin Sinh Snapshot Softmax SoftmaxCrossEntropyWithLogits Softplus SoftplusGrad Softsign "
    "SpaceToBatch SpaceToBatchND SpaceToDepth SparseSoftmaxCrossEntropyWithLogits Split SplitV Sqrt SqrtGrad Square "
    "SquaredDifference Squeeze StopGradient Sub Sum Svd Swish Tan Tanh TanhGrad TensorListFromTensor "
    "TensorListGetItem TensorListPopBack TensorListPushBack TensorListReserve TensorListSetItem TensorListStack "
    "ThresholdedRelu TopK TopKV2 Transpose TruncateDiv TruncateMod Unpack Unsqueeze Where Xdivy Xlog1py Xlogy Xor "
    "ai.onnx.ml.ArrayFeatureExtractor ai.onnx.ml.Binarizer ai.onnx.ml.Imputer ai.onnx.ml.LinearRegressor "
    "ai.onnx.ml.Normalizer ai.onnx.ml.SVMRegressor ai.onnx.ml.Scaler "
    "Attention CausalConvWithState CumProd GeGLU LinearAttention RotaryEmbedding SwiGLU ai.onnx.ml.LinearClassifier "
    "ai.onnx.ml.OneHotEncoder ai.onnx.ml.SVMClassifier ai.onnx.ml.ZipMap";

using Roles = std::unordered_map<std::string_view, RowRole>;

Roles all_roles() {
  Roles roles;
  const auto give = [&](auto RowRole::* part, auto value, std::string_view ops) {
    for (const std::string_view op : words_of(ops)) roles[op].*part = value;
  };
  give(&RowRole::on_rows, OnRows::same_ops, run_the_same_ops);
  give(&RowRole::on_rows, OnRows::clamps, "Slice StridedSlice");
  give(&RowRole::on_rows, OnRows::resizes, "Resize Upsample");
  give(&RowRole::on_rows, OnRows::fills, "BroadcastTo ConstantOfShape Empty Expand Fill OnesLike Tile ZerosLike");
  give(&RowRole::on_rows, OnRows::measures,
       "Rank SequenceLength Shape ShapeN Size TensorListElementShape TensorListLength");

  give(&RowRole::on_counts, OnCounts::picks,
       "Cast ExpandDims Gather GatherV2 Identity Neg Prod ReduceProd Reshape Slice Split SplitV Squeeze StridedSlice "
       "Unpack Unsqueeze");
  give(&RowRole::on_counts, OnCounts::joins, "Concat ConcatV2 Mul Pack Select SelectV2 Where");
  give(&RowRole::on_counts, OnCounts::compares,
       "Add AddV2 Equal Greater GreaterEqual GreaterOrEqual Less LessEqual LessOrEqual Maximum Minimum NotEqual Sub");
  give(&RowRole::on_counts, OnCounts::divides, "Div FloorDiv");

  give(&RowRole::shape_input, 0U,
       "ConstantOfShape Conv2DBackpropInput Conv3DBackpropInputV2 Empty EmptyTensorList Fill TensorListReserve");
  give(&RowRole::shape_input, 1U,
       "BroadcastTo Expand Reshape TensorListFromTensor TensorListPopBack TensorListStack Tile");
  give(&RowRole::shape_input, 2U, "Slice StridedSlice TensorListGetItem");
  give(&RowRole::shape_input, 3U, "Resize");
  return roles;
}

}  // namespace

RowRole row_role_of(const Node& node) {
  if (node.has(same_ops_attribute)) return {node.flag(same_ops_attribute) ? OnRows::same_ops : OnRows::unknown};
  // Quantization by blocks takes a scale for every so many rows.
  if ((node.op == "QuantizeLinear" || node.op == "DequantizeLinear") && node.integer("block_size", 0) != 0) return {};
  // ONNX's ops of these names pack bits, and are not TensorFlow's.
  if ((node.op == "Pack" || node.op == "Unpack") && node.has("#opset")) return {};
  static const detail::NoDestructor roles(all_roles());
  const auto found = (*roles).find(node.op);
  return found == (*roles).end() ? RowRole{} : found->second;
}

}  // namespace tapegrad::importer
