#include "arrays.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <tenon/core/numbers.hpp>

namespace tenon::python {
namespace {

struct SharedType {
  ElementType element;
  int numpy;
  char kind;
  nb::dlpack::dtype_code dlpack;
};

using Code = nb::dlpack::dtype_code;
constexpr auto shared_types = std::to_array<SharedType>({
    {ElementType::float32, NPY_FLOAT32, 'f', Code::Float},
    {ElementType::int64, NPY_INT64, 'i', Code::Int},
    {ElementType::int32, NPY_INT32, 'i', Code::Int},
    {ElementType::uint8, NPY_UINT8, 'u', Code::UInt},
    {ElementType::boolean, NPY_BOOL, 'b', Code::Bool},
    {ElementType::float16, NPY_FLOAT16, 'f', Code::Float},
    {ElementType::float64, NPY_FLOAT64, 'f', Code::Float},
    {ElementType::int8, NPY_INT8, 'i', Code::Int},
    {ElementType::int16, NPY_INT16, 'i', Code::Int},
    {ElementType::uint16, NPY_UINT16, 'u', Code::UInt},
    {ElementType::uint32, NPY_UINT32, 'u', Code::UInt},
    {ElementType::uint64, NPY_UINT64, 'u', Code::UInt},
    {ElementType::complex64, NPY_COMPLEX64, 'c', Code::Complex},
    {ElementType::complex128, NPY_COMPLEX128, 'c', Code::Complex},
    {ElementType::bfloat16, NPY_NOTYPE, 0, Code::Bfloat},
    {ElementType::float8e4m3fn, NPY_NOTYPE, 0, Code::Float8_E4M3FN},
    {ElementType::float8e4m3fnuz, NPY_NOTYPE, 0, Code::Float8_E4M3FNUZ},
    {ElementType::float8e5m2, NPY_NOTYPE, 0, Code::Float8_E5M2},
    {ElementType::float8e5m2fnuz, NPY_NOTYPE, 0, Code::Float8_E5M2FNUZ},
    {ElementType::float8e8m0, NPY_NOTYPE, 0, Code::Float8_E8M0FNU},
});

using Dense = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

// An `ndarray` takes the GIL by itself when it lets go of its object.
Tensor adopt(DataType type, const Dense& array) {
  const Shape shape{Ints{array.shape_ptr(), array.ndim()}};
  const Tensor tensor = Tensor::adopt(type, shape, array.data(), std::make_shared<Dense>(array));
  return reinterpret_cast<std::uintptr_t>(array.data()) % array.itemsize() == 0 ? tensor
                                                                                : tensor.clone();
}

Tensor from_dlpack(const Dense& array) {
  for (const SharedType& type : shared_types) {
    if (array.dtype() == nb::dlpack::dtype{static_cast<std::uint8_t>(type.dlpack),
                                           static_cast<std::uint8_t>(DataType{type.element}.bits()),
                                           1})
      return adopt(type.element, array);
  }
  fail("ONNX has no type like DLPack's number ", Index{array.dtype().code}, " of ",
       Index{array.dtype().bits}, " bits");
}

// NumPy's extensions give a whole byte to an element that is narrower.
Tensor from_codes(DataType type, const Dense& codes) {
  if (!type.is_plain() || static_cast<int>(codes.itemsize()) != divide_up(type.bits(), 8))
    fail("expected the codes of ", type);
  if (type.bits() >= 8) return adopt(type, codes);
  Tensor packed{type, Shape{Ints{codes.shape_ptr(), codes.ndim()}}};
  for (Index i = 0; i < packed.size(); ++i)
    write_code(packed.mutable_data(), type.bits(), i,
               static_cast<const std::uint8_t*>(codes.data())[i]);
  return packed;
}

nb::object to_codes(const Tensor& tensor) {
  const int bits = tensor.type().bits();
  Tensor codes{bits == 16 ? ElementType::uint16 : ElementType::uint8, tensor.shape()};
  if (bits >= 8) copy_elements(codes.type(), tensor.data(), codes.mutable_data(), codes.size());
  for (Index i = 0; i < tensor.size() && bits < 8; ++i)
    static_cast<std::uint8_t*>(codes.mutable_data())[i] = read_code(tensor.data(), bits, i);
  return to_array(std::move(codes));
}

Tensor from_strings(const std::vector<Index>& shape, const std::vector<nb::bytes>& strings) {
  std::vector<std::string> words(strings.size());
  for (std::size_t i = 0; i < words.size(); ++i)
    words[i].assign(strings[i].c_str(), strings[i].size());
  return Tensor::of(Shape{shape}, words);
}

// A container's items, a flat list of strings, an array, or an array of codes. With `shares`, an
// array may have the tensor's own memory.
nb::object to_python(const Tensor& tensor, bool shares) {
  if (!tensor.type().is_tensor()) return nb::cast(tensor.items());
  if (!tensor.type().is_plain()) {
    nb::list words;
    for (const std::string& word : tensor.view<std::string>())
      words.append(to_text(word, "surrogateescape"));
    return words;
  }
  nb::object array = to_array(shares && !tensor.read_only() ? tensor : tensor.clone());
  return array.is_valid() ? array : to_codes(tensor);
}

}  // namespace

nb::str to_text(std::string_view bytes, const char* errors) {
  PyObject* decoded = PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), errors);
  if (decoded == nullptr) throw nb::python_error{};
  return nb::steal<nb::str>(decoded);
}

Tensor borrow_array(nb::handle value) {
  if (!PyArray_Check(value.ptr())) return {};
  auto* array = reinterpret_cast<PyArrayObject*>(value.ptr());
  const bool is_dense = PyArray_ISCARRAY_RO(array);
  if (!is_dense || PyArray_TYPE(array) >= NPY_USERDEF || PyArray_NDIM(array) > max_rank) return {};
  for (const SharedType& type : shared_types) {
    if (type.kind != PyArray_DESCR(array)->kind ||
        DataType{type.element}.bits() != 8 * PyArray_ITEMSIZE(array))
      continue;
    const Shape shape{Ints{PyArray_DIMS(array), static_cast<std::size_t>(PyArray_NDIM(array))}};
    return Tensor::adopt(type.element, shape, PyArray_DATA(array), nullptr);
  }
  return {};
}

nb::object to_array(Tensor tensor) {
  const auto* type =
      std::find_if(shared_types.begin(), shared_types.end(),
                   [&](const SharedType& one) { return tensor.type() == one.element; });
  if (type == shared_types.end() || type->numpy == NPY_NOTYPE) return {};
  auto* owner = new Tensor{std::move(tensor)};
  nb::capsule base{owner, [](void* kept) noexcept { delete static_cast<Tensor*>(kept); }};
  nb::object array = nb::steal(PyArray_SimpleNewFromData(static_cast<int>(owner->shape().rank()),
                                                         owner->shape().begin(), type->numpy,
                                                         owner->mutable_data()));
  if (!array.is_valid() || PyArray_SetBaseObject(reinterpret_cast<PyArrayObject*>(array.ptr()),
                                                 base.release().ptr()) != 0)
    throw nb::python_error{};
  return array;
}

void define_tensor(nb::module_& module) {
  if (PyArray_ImportNumPyAPI() != 0) throw nb::python_error{};
  nb::class_<DataType>{module, "DataType"}
      .def("__init__",
           [](DataType* self, Index code) { new (self) DataType{element_type_from_onnx(code)}; })
      .def_prop_ro("code", [](DataType type) { return static_cast<int>(type.element); })
      .def_prop_ro("element", [](DataType type) { return text(DataType{type.element}); })
      .def_prop_ro("kind",
                   [](DataType type) {
                     return type.is_tensor()     ? "tensor"
                            : type.is_map()      ? "map"
                            : type.is_optional() ? "optional"
                                                 : "seq";
                   })
      .def_prop_ro("bits", &DataType::bits)
      .def_prop_ro("item", &DataType::item)
      .def_prop_ro("key", &DataType::key);
  nb::class_<Tensor>{module, "Tensor"}
      .def_static("from_dlpack", from_dlpack)
      .def_static("from_codes", from_codes)
      .def_static("from_strings", from_strings)
      .def_static("container", Tensor::container)
      .def_prop_ro("type", &Tensor::type)
      .def_prop_ro("shape",
                   [](const Tensor& tensor) {
                     return std::vector<Index>(tensor.shape().begin(), tensor.shape().end());
                   })
      .def("content", to_python);
}

}  // namespace tenon::python
