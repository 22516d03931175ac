// NumPy's .npy files, for the numeric types that NumPy has. Arrays of text can also be read.
#pragma once

#include <charconv>
#include <tenon/core/option.hpp>
#include <tenon/core/output_file.hpp>
#include <tenon/io/file_kind.hpp>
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
  const auto* from = static_cast<const char*>(stored.data());
  Tensor result{stored.type(), shape};
  for (Index i = 0; i < stored.size(); ++i) {
    Index target = 0;
    for (Index axis = 0, rest = i; axis < shape.rank(); rest /= shape[axis++])
      target += rest % shape[axis] * strides[axis];
    copy_elements(stored.type(), from + i * width,
                  static_cast<char*>(result.mutable_data()) + target * width, 1);
  }
  return result;
}

inline Tensor read_npy_numbers(const InputFile& data, std::string_view descr, const Shape& shape) {
  const auto known = std::find_if(npy_types.begin(), npy_types.end(), [&](const auto& entry) {
    return !descr.empty() && descr.substr(1) == entry.first;
  });
  if (known == npy_types.end()) {
    fail("expected an array of booleans, numbers or text, found dtype ", Quoted{descr},
         descr == "|O" ? ", which is pickled; for text, save array.astype(str)" : "");
  }
  Tensor tensor = read_tensor(data, 0, known->second, shape);
  if (descr[0] == '>') swap_bytes(tensor, tensor.type().bytes(1) / (descr[1] == 'c' ? 2 : 1));
  return tensor;
}

// Each element has a fixed number of bytes ("|S5") or code points ("<U5"), padded with zeros.
inline Tensor read_npy_text(const InputFile& data, std::string_view descr, const Shape& shape) {
  Index length = 0;
  if (!parse_number(descr.substr(2), length) || length < 1)
    fail("the .npy header has a malformed dtype, ", Quoted{descr});
  const bool is_wide = descr[1] == 'U';
  const Tensor codes = read_npy_numbers(data, text(descr.substr(0, 1), is_wide ? "u4" : "u1"),
                                        {shape.count(), length});
  Tensor tensor{type_of<std::string>, shape};
  Index at = 0;
  for (std::string& word : tensor.mutable_view<std::string>()) {
    for (const Index end = at + length; at < end; ++at) {
      if (!is_wide) {
        word += static_cast<const char*>(codes.data())[at];
      } else if (const char32_t code = static_cast<const std::uint32_t*>(codes.data())[at];
                 code > 0x10ffff) {
        fail("expected Unicode text, found code ", code);
      } else {
        append_character(word, code);
      }
    }
    word.erase(word.find_last_not_of('\0') + 1);
  }
  return tensor;
}

inline Tensor read_npy(const InputFile& file) {
  const std::string start = file.start(64);
  if (!start.starts_with(npy_magic)) {
    const std::string_view kind = guess_file_kind(start);
    fail("expected a .npy file, but ", kind.empty() ? "it does not start like one" : kind);
  }
  file.expect(0, 12);
  const int version = static_cast<unsigned char>(start[6]);
  if (version < 1 || version > 3) fail("expected .npy format version 1 to 3, found ", version);
  const Index header_at = version == 1 ? 10 : 12;
  Index header_size = 0;
  std::memcpy(&header_size, &start[8], header_at - 8);
  const std::string header = file.part(header_at, header_size).read_text();
  const InputFile data = file.part(header_at + header_size, file.size() - header_at - header_size);

  std::string_view descr = npy_field(header, "descr");
  if (descr.starts_with('[')) fail("expected a plain array, found one of records");
  descr = descr.substr(1, descr.find_first_of("'\"", 1) - 1);
  const bool is_text = descr.size() > 1 && (descr[1] == 'U' || descr[1] == 'S');
  const Tensor tensor = (is_text ? read_npy_text : read_npy_numbers)(
      data, descr, npy_shape(npy_field(header, "shape")));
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

// Reads a .npy file or pipe of booleans, numbers or text, in either byte order and in C or Fortran
// order.
inline Tensor load_npy(const std::filesystem::path& path) {
  return detail::naming_file(
      path, [&] { return detail::read_npy(detail::InputFile::file_or_pipe(path)); });
}

namespace detail {

inline FileKind npy_kind() { return FileKind::starting_with("a .npy file", npy_magic); }

inline bool npy_can_hold(DataType type) { return !detail::npy_code(type).empty(); }

// All that comes before the elements.
inline std::string npy_header(const Tensor& tensor) {
  if (!npy_can_hold(tensor.type())) fail("a .npy file cannot hold ", tensor.type());
  std::string dims;
  for (const Index dim : tensor.shape()) dims += text(dim, ",");
  std::string header =
      text("{'descr': '", tensor.type().bits() == 8 ? "|" : "<", npy_code(tensor.type()),
           "', 'fortran_order': False, 'shape': (", dims, "), }");
  constexpr Index preamble = 10;
  header.resize(round_up(preamble + std::ssize(header) + 1, 64) - preamble - 1, ' ');
  header += '\n';
  const std::string version_and_size{1, 0, static_cast<char>(header.size() % 256),
                                     static_cast<char>(header.size() / 256)};
  return text(npy_magic, version_and_size, header);
}

}  // namespace detail

// Writes a tensor of a numeric or boolean type that NumPy has. An existing file is replaced only if
// it is empty or a .npy file.
inline void save_npy(const Tensor& tensor, const std::filesystem::path& path) {
  const std::string header = detail::naming_file(path, [&] { return detail::npy_header(tensor); });
  detail::write_file(path, detail::npy_kind(), {header, detail::bytes_of(tensor)});
}

}  // namespace tenon
