// Tensors, sequences and maps.
#include "objects.hpp"

namespace tenon::c_api {
namespace {

Tensor over_memory(void* data, std::size_t bytes, const Shape& shape, DataType type) {
  if (!type.is_plain())
    fail("strings cannot be in the caller's memory; use CreateTensorAsOrtValue");
  const auto needed_bytes = static_cast<std::size_t>(type.bytes(shape.count()));
  if (bytes < needed_bytes || (data == nullptr && needed_bytes > 0))
    fail("a tensor of ", type, shape, " needs ", needed_bytes, " bytes, found ",
         data == nullptr ? 0 : bytes);
  return Tensor::wrap(type, shape, data, nullptr);
}

Tensor freed_by(OrtAllocator& allocator, void* data, const Shape& shape, DataType type) {
  return Tensor::wrap(type, shape, data,
                      {data, [&allocator](void* memory) { allocator.Free(&allocator, memory); }});
}

void* data_of(const OrtValue& value) { return const_cast<void*>(tensor_of(value).data()); }

void define_tensors(OrtApi& api) {
  define(api.CreateTensorAsOrtValue,
         [](OrtAllocator& allocator, const std::int64_t* dims, std::size_t rank,
            ONNXTensorElementDataType element, OrtValue*& out) {
           const DataType type = own_type(element);
           const Shape shape{items(dims, rank)};
           out = new OrtValue{
               type.is_plain()
                   ? freed_by(allocator,
                              allocate<std::byte>(allocator, type.bytes(shape.count())).release(),
                              shape, type)
                   : Tensor{type, shape}};
         });
  define(api.CreateTensorWithDataAsOrtValue, [](const OrtMemoryInfo&, void* data, std::size_t bytes,
                                                const std::int64_t* dims, std::size_t rank,
                                                ONNXTensorElementDataType element, OrtValue*& out) {
    out = new OrtValue{over_memory(data, bytes, Shape{items(dims, rank)}, own_type(element))};
  });
  define(api.CreateTensorWithDataAndDeleterAsOrtValue,
         [](OrtAllocator& deleter, void* data, std::size_t bytes, const std::int64_t* dims,
            std::size_t rank, ONNXTensorElementDataType element, OrtValue*& out) {
           const Tensor checked =
               over_memory(data, bytes, Shape{items(dims, rank)}, own_type(element));
           out = new OrtValue{freed_by(deleter, data, checked.shape(), checked.type())};
         });
  define(api.GetTensorMutableData, [](OrtValue& value, void*& out) { out = data_of(value); });
  define(api.GetTensorData, [](const OrtValue& value, const void*& out) { out = data_of(value); });
  define(api.GetTensorSizeInBytes, [](const OrtValue& value, std::size_t& out) {
    if (!tensor_of(value).type().is_plain()) fail("strings have no fixed size");
    out = value.tensor.bytes();
  });
  define(api.GetTensorMemoryInfo,
         [](const OrtValue&, const OrtMemoryInfo*& out) { out = &host_memory(); });
  define(api.TensorAt,
         [](OrtValue& value, const std::int64_t* place, std::size_t rank, void*& out) {
           const Tensor& tensor = tensor_of(value);
           const Shape given{items(place, rank)};
           const Shape& shape = tensor.shape();
           const auto is_within = [](Index at, Index size) { return at >= 0 && at < size; };
           if (!tensor.type().is_plain() || tensor.type().bits() < 8 ||
               !std::equal(given.begin(), given.end(), shape.begin(), shape.end(), is_within))
             fail("a tensor of ", tensor, " has no number at ", given);
           Index offset = 0;
           for (Index axis = 0; axis < shape.rank(); ++axis)
             offset = offset * shape[axis] + given[axis];
           out = static_cast<std::byte*>(data_of(value)) + tensor.type().bytes(offset);
         });
}

Tensor make_container(std::span<const OrtValue* const> values, ONNXType kind) {
  std::vector<Tensor> parts;
  for (const OrtValue* value : values) parts.push_back(needed(value).tensor.clone());
  if (kind == ONNX_TYPE_SEQUENCE && !parts.empty() && parts[0].defined() &&
      parts[0].type().in_sequence().defined())
    return Tensor::container(parts[0].type().in_sequence(), parts);
  if (kind != ONNX_TYPE_MAP || parts.size() != 2)
    fail("expected a sequence of some tensors or maps, or a map of keys and values");
  const Container keys =
      parts[0].type() == type_of<std::string> ? Container::string_map : Container::int_map;
  return Tensor::container({parts[1].type().element, keys}, parts);
}

}  // namespace

const Tensor& tensor_of(const OrtValue& value) {
  if (kind_of(value.tensor.type()) != ONNX_TYPE_TENSOR)
    fail("expected a tensor, found ", value.tensor.type());
  return value.tensor;
}

void define_values(OrtApi& api) {
  define_tensors(api);
  define_release(api.ReleaseValue);
  define(api.GetValueType,
         [](const OrtValue& value, ONNXType& out) { out = kind_of(value.tensor.type()); });
  define(api.HasValue,
         [](const OrtValue& value, int& out) { out = value.tensor.defined() ? 1 : 0; });
  define(api.IsTensor, [](const OrtValue& value, int& out) {
    out = kind_of(value.tensor.type()) == ONNX_TYPE_TENSOR ? 1 : 0;
  });
  define(api.IsSparseTensor, [](const OrtValue&, int& out) { out = 0; });
  define(api.CreateValue,
         [](const OrtValue* const* values, std::size_t count, ONNXType kind, OrtValue*& out) {
           out = new OrtValue{make_container(items(values, count), kind)};
         });
  // A map's two items are its keys and its values.
  define(api.GetValueCount,
         [](const OrtValue& value, std::size_t& out) { out = value.tensor.items().size(); });
  define(api.GetValue, [](const OrtValue& value, int position, OrtAllocator&, OrtValue*& out) {
    const std::vector<Tensor>& parts = value.tensor.items();
    if (position < 0 || position >= std::ssize(parts))
      fail("there are ", parts.size(), " items, so none is number ", position);
    out = new OrtValue{parts[position].clone()};
  });
}

}  // namespace tenon::c_api
