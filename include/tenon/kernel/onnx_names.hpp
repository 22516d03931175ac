#pragma once

#include <string_view>

namespace tenon::detail {

// The operators of ONNX's own domain, with the retired ones that files still have.
inline constexpr std::string_view onnx_names =
    " Abs Acos Acosh Add Affine AffineGrid And ArgMax ArgMin Asin Asinh Atan Atanh Attention"
    " AveragePool BatchNormalization Bernoulli BitCast BitShift BitwiseAnd BitwiseNot BitwiseOr"
    " BitwiseXor BlackmanWindow Cast CastLike CausalConvWithState Ceil Celu CenterCropPad Clip"
    " Col2Im Compress Concat ConcatFromSequence Constant ConstantOfShape Conv ConvInteger"
    " ConvTranspose Cos Cosh Crop CumProd CumSum DFT DeformConv DepthToSpace DequantizeLinear"
    " Det Div Dropout DynamicQuantizeLinear DynamicSlice Einsum Elu Equal Erf Exp Expand EyeLike"
    " Flatten Floor GRU Gather GatherElements GatherND Gelu Gemm GlobalAveragePool GlobalLpPool"
    " GlobalMaxPool Greater GreaterOrEqual GridSample GroupNormalization HammingWindow"
    " HannWindow HardSigmoid HardSwish Hardmax Identity If ImageDecoder ImageScaler"
    " InstanceNormalization IsInf IsNaN LRN LSTM LayerNormalization LeakyRelu Less LessOrEqual"
    " LinearAttention Log LogSoftmax Loop LpNormalization LpPool MatMul MatMulInteger Max"
    " MaxPool MaxRoiPool MaxUnpool Mean MeanVarianceNormalization MelWeightMatrix Min Mish Mod"
    " Mul Multinomial Neg NegativeLogLikelihoodLoss NonMaxSuppression NonZero Not OneHot"
    " Optional OptionalGetElement OptionalHasElement Or PRelu Pad ParametricSoftplus Pow"
    " QLinearConv QLinearMatMul QuantizeLinear RMSNormalization RNN RandomNormal"
    " RandomNormalLike RandomUniform RandomUniformLike Range Reciprocal ReduceL1 ReduceL2"
    " ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum"
    " ReduceSumSquare RegexFullMatch Relu Reshape Resize ReverseSequence RoiAlign"
    " RotaryEmbedding Round STFT Scale ScaledTanh Scan Scatter ScatterElements ScatterND Selu"
    " SequenceAt SequenceConstruct SequenceEmpty SequenceErase SequenceInsert SequenceLength"
    " SequenceMap Shape Shrink Sigmoid Sign SimplifiedLayerNormalization Sin Sinh Size Slice"
    " Softmax SoftmaxCrossEntropyLoss Softplus Softsign SpaceToDepth Split SplitToSequence Sqrt"
    " Squeeze StringConcat StringNormalizer StringSplit Sub Sum SwiGLU Swish Tan Tanh"
    " TensorScatter TfIdfVectorizer ThresholdedRelu Tile TopK Transpose Trilu Unique Unsqueeze"
    " Upsample Where Xor ";

// A binary search, since a pattern has many names and the compiler is a slow interpreter.
constexpr bool is_onnx_operator(std::string_view name) {
  for (std::string_view rest = onnx_names; rest.size() > 1;) {
    const std::size_t begin = rest.rfind(' ', (rest.size() - 1) / 2) + 1;
    const std::size_t end = rest.find(' ', begin);
    const std::string_view word = rest.substr(begin, end - begin);
    if (word == name) return true;
    rest = name < word ? rest.substr(0, begin) : rest.substr(end);
  }
  return false;
}

}  // namespace tenon::detail
