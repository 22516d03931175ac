// NumPy's .npy files, for the numeric types that NumPy has.
#pragma once

#include <charconv>
#include <tenon/io/stored_bytes.hpp>

namespace tenon {
namespace detail {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

inline constexpr std::array<std::pair<std::string_view, ElementType>, 14> npy_types{{
    {"f2", ElementType::float16},
    {"f4", ElementType::float32},
    {"f8", ElementType::float64},
    {"i1", ElementType::int8},
    {"i2", ElementType::int16},
    {"i4", ElementType::int32},
    {"i8", ElementType::int64},
    {"u1", ElementType::uint8},
    {"u2", ElementType::uint16},
    {"u4", ElementType::uint32},
    {"u8", ElementType::uint64},
    {"b1", ElementType::boolean},
    {"c8", ElementType::complex64},
    {"c16", ElementType::complex128},
}};

// The text after a key of the header, which is a Python dictionary.
inline std::string_view npy_field(std::string_view header, std::string_view key) {
  const auto start =
      header.find_first_not_of(": ", std::min(header.find(key), header.size()) + key.size() + 1);
  if (start == std::string_view::npos) fail("the .npy header has no ", Quoted{key});
  return header.substr(start);
}

inline Shape npy_shape(std::string_view field) {
  const auto close = field.find(')');
  if (!field.starts_with('(') || close == std::string_view::npos)
    fail("the .npy header has a malformed shape");
  field = field.substr(1, close - 1);
  Shape shape;
  for (auto at = field.find_first_not_of(", "); at != std::string_view::npos;
       at = field.find_first_not_of(", L", at)) {
    Index dim = 0;
    const auto [end, fault] = std::from_chars(field.data() + at, field.data() + field.size(), dim);
    if (fault != std::errc{}) fail("the .npy header has a malformed shape, ", Quoted{field});
    shape.push_back(dim);
    at = end - field.data();
  }
  return shape;
}

inline void swap_bytes(Tensor& tensor, Index width) {
  auto* bytes = static_cast<std::byte*>(tensor.mutable_data());
  for (Index at = 0; at < tensor.bytes(); at += width) std::reverse(bytes + at, bytes + at + width);
}

inline Tensor from_fortran_order(const Tensor& stored) {
  const Shape& shape = stored.shape();
  const Shape strides = shape.strides();
  const Index width = stored.type().bytes(1);
  Tensor result{stored.type(), shape};
  for (Index i = 0; i < stored.size(); ++i) {
    Index target = 0;
    for (Index axis = 0, rest = i; axis < shape.rank(); rest /= shape[axis++])
      target += rest % shape[axis] * strides[axis];
    std::memcpy(static_cast<char*>(result.mutable_data()) + target * width,
                bytes_of(stored).data() + i * width, width);
  }
  return result;
}

inline Tensor read_npy(const InputFile& file) {
  std::string start(std::min<Index>(file.size(), 12), '\0');
  file.read(0, start.data(), std::ssize(start));
  if (start.size() < 12 || !start.starts_with(npy_magic))
    fail("expected a .npy file, but it does not start like one");
  const int version = static_cast<unsigned char>(start[6]);
  if (version < 1 || version > 3) fail("expected .npy format version 1 to 3, found ", version);
  const Index header_at = version == 1 ? 10 : 12;
  Index header_size = 0;
  std::memcpy(&header_size, &start[8], header_at - 8);
  file.expect(header_at, header_size);
  std::string header(header_size, '\0');
  file.read(header_at, header.data(), header_size);

  std::string_view descr = npy_field(header, "descr").substr(1);
  descr = descr.substr(0, descr.find_first_of("'\""));
  const auto* known = std::find_if(npy_types.begin(), npy_types.end(), [&](const auto& entry) {
    return !descr.empty() && descr.substr(1) == entry.first;
  });
  if (known == npy_types.end())
    fail("expected a boolean, integer, float or complex array, found dtype ", Quoted{descr});
  Tensor tensor = read_tensor(file, header_at + header_size, known->second,
                              npy_shape(npy_field(header, "shape")));
  if (descr[0] == '>') swap_bytes(tensor, tensor.type().bytes(1) / (descr[1] == 'c' ? 2 : 1));
  return npy_field(header, "fortran_order").starts_with("True") ? from_fortran_order(tensor)
                                                                : tensor;
}

// Empty if NumPy has no such type.
inline std::string_view npy_code(DataType type) {
  for (const auto& [code, element] : npy_types) {
    if (type == element) return code;
  }
  return {};
}

}  // namespace detail

inline Tensor load_npy(const std::filesystem::path& path) {
  return detail::naming_file(path, [&] { return detail::read_npy(detail::InputFile{path}); });
}

inline bool npy_can_hold(DataType type) { return !detail::npy_code(type).empty(); }

inline void save_npy(const Tensor& tensor, const std::filesystem::path& path) {
  if (!npy_can_hold(tensor.type()))
    fail(Quoted{path.string()}, ": a .npy file cannot hold ", tensor.type());
  std::string dims;
  for (const Index dim : tensor.shape()) dims += text(dim, ",");
  std::string header =
      text("{'descr': '", tensor.type().bits() == 8 ? "|" : "<", detail::npy_code(tensor.type()),
           "', 'fortran_order': False, 'shape': (", dims, "), }");
  constexpr Index preamble = 10;
  header.resize(round_up(preamble + std::ssize(header) + 1, 64) - preamble - 1, ' ');
  header += '\n';
  const std::array<char, 4> version_and_size{1, 0, static_cast<char>(header.size() % 256),
                                             static_cast<char>(header.size() / 256)};
  detail::write_file(path, {detail::npy_magic,
                            {version_and_size.data(), version_and_size.size()},
                            header,
                            detail::bytes_of(tensor)});
}

}  // namespace tenon
