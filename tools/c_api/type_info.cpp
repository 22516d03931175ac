// Descriptions of types and shapes.
#include "objects.hpp"

OrtTypeInfo::OrtTypeInfo(const tenon::ValueInfo& value)
    : kind{tenon::c_api::kind_of(value.type)},
      tensor{tenon::c_api::ort_type(value.type),
             value.dimensions.value_or(std::vector<tenon::Dimension>{}),
             value.dimensions.has_value()},
      sequence{{{}, value.type.item(), value.dimensions}},
      optional{sequence.item},
      map{value.type} {}

namespace tenon::c_api {
namespace {

ValueInfo info_of(const OrtValue& value) {
  const Shape& shape = value.tensor.shape();
  if (!value.tensor.type().is_tensor()) return {{}, value.tensor.type()};
  return {{}, value.tensor.type(), std::vector<Dimension>(shape.begin(), shape.end())};
}

void define_shapes(OrtApi& api) {
  using Info = OrtTensorTypeAndShapeInfo;
  define(api.CreateTensorTypeAndShapeInfo, [](Info*& out) { out = new Info; });
  define(api.GetTensorTypeAndShape, [](const OrtValue& value, Info*& out) {
    const Tensor& tensor = tensor_of(value);
    out = new Info{ort_type(tensor.type()), {tensor.shape().begin(), tensor.shape().end()}};
  });
  define_release(api.ReleaseTensorTypeAndShapeInfo);
  define(api.SetTensorElementType,
         [](Info& info, ONNXTensorElementDataType type) { info.element = type; });
  define(api.SetDimensions, [](Info& info, const std::int64_t* sizes, std::size_t count) {
    const auto given = items(sizes, count);
    info.dimensions.assign(given.begin(), given.end());
  });
  define(api.GetTensorElementType,
         [](const Info& info, ONNXTensorElementDataType& out) { out = info.element; });
  define(api.GetDimensionsCount,
         [](const Info& info, std::size_t& out) { out = info.dimensions.size(); });
  define(api.GetDimensions, [](const Info& info, std::int64_t* sizes, std::size_t count) {
    for (std::size_t i = 0; i < std::min(count, info.dimensions.size()); ++i)
      items(sizes, count)[i] = info.dimensions[i].size;
  });
  define(api.GetSymbolicDimensions, [](const Info& info, const char** names, std::size_t count) {
    for (std::size_t i = 0; i < std::min(count, info.dimensions.size()); ++i)
      items(names, count)[i] = info.dimensions[i].name.c_str();
  });
  define(api.GetTensorShapeElementCount, [](const Info& info, std::size_t& out) {
    Index count = 1;
    for (const Dimension& dim : info.dimensions)
      count = count < 0 || !dim.is_fixed() ? -1 : checked_multiply(count, dim.size);
    out = count;
  });
  api.TensorTypeAndShape_HasShape = [](const Info* info) noexcept { return info->has_shape; };
  define(api.GetTensorElementTypeAndShapeDataReference,
         [](const OrtValue& value, ONNXTensorElementDataType& type, const std::int64_t*& sizes,
            std::size_t& count) {
           type = ort_type(tensor_of(value).type());
           count = value.tensor.shape().rank();
           sizes = count == 0 ? nullptr : value.tensor.shape().begin();
         });
}

}  // namespace

ONNXTensorElementDataType ort_type(DataType type) {
  if (type.element == ElementType::uint2) return ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT2;
  if (type.element == ElementType::int2) return ONNX_TENSOR_ELEMENT_DATA_TYPE_INT2;
  if (type.element > ElementType::float4e2m1)
    fail(ErrorCode::unsupported, "the C API has no type ", DataType{type.element});
  return static_cast<ONNXTensorElementDataType>(type.element);
}

ElementType own_type(ONNXTensorElementDataType type) {
  if (type == ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT2) return ElementType::uint2;
  if (type == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT2) return ElementType::int2;
  if (type > ONNX_TENSOR_ELEMENT_DATA_TYPE_INT2) fail("there is no element type ", Index{type});
  return element_type_from_onnx(type);
}

ONNXType kind_of(DataType type) {
  if (!type.defined()) return ONNX_TYPE_UNKNOWN;
  if (type.is_tensor()) return ONNX_TYPE_TENSOR;
  return type.is_map()        ? ONNX_TYPE_MAP
         : type.is_optional() ? ONNX_TYPE_OPTIONAL
                              : ONNX_TYPE_SEQUENCE;
}

void define_type_info(OrtApi& api) {
  define_shapes(api);
  define(api.GetTypeInfo, [](const OrtValue& value, OrtTypeInfo*& out) {
    out = value.tensor.defined() ? new OrtTypeInfo{info_of(value)} : nullptr;
  });
  define_release(api.ReleaseTypeInfo);
  define(api.GetOnnxTypeFromTypeInfo,
         [](const OrtTypeInfo& info, ONNXType& out) { out = info.kind; });
  define(api.CastTypeInfoToTensorInfo,
         [](const OrtTypeInfo& info, const OrtTensorTypeAndShapeInfo*& out) {
           out = info.kind == ONNX_TYPE_TENSOR ? &info.tensor : nullptr;
         });
  define(api.CastTypeInfoToSequenceTypeInfo,
         [](const OrtTypeInfo& info, const OrtSequenceTypeInfo*& out) {
           out = info.kind == ONNX_TYPE_SEQUENCE ? &info.sequence : nullptr;
         });
  define(api.CastTypeInfoToOptionalTypeInfo,
         [](const OrtTypeInfo& info, const OrtOptionalTypeInfo*& out) {
           out = info.kind == ONNX_TYPE_OPTIONAL ? &info.optional : nullptr;
         });
  define(api.CastTypeInfoToMapTypeInfo, [](const OrtTypeInfo& info, const OrtMapTypeInfo*& out) {
    out = info.kind == ONNX_TYPE_MAP ? &info.map : nullptr;
  });
  define(api.GetSequenceElementType, [](const OrtSequenceTypeInfo& info, OrtTypeInfo*& out) {
    out = new OrtTypeInfo{info.item};
  });
  define(api.GetOptionalContainedTypeInfo, [](const OrtOptionalTypeInfo& info, OrtTypeInfo*& out) {
    out = new OrtTypeInfo{info.item};
  });
  define(api.GetMapKeyType, [](const OrtMapTypeInfo& info, ONNXTensorElementDataType& out) {
    out = ort_type(info.type.key());
  });
  define(api.GetMapValueType, [](const OrtMapTypeInfo& info, OrtTypeInfo*& out) {
    out = new OrtTypeInfo{{{}, info.type.element, std::vector<Dimension>{}}};
  });
}

}  // namespace tenon::c_api
