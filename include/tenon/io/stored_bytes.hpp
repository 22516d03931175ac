// Tensors as files store them: little-endian and dense.
#pragma once

#include <bit>
#include <tenon/core/file.hpp>
#include <tenon/core/tensor.hpp>

namespace tenon::detail {

static_assert(std::endian::native == std::endian::little, "tenon runs on little-endian processors");

inline std::string_view bytes_of(const Tensor& tensor) {
  return {static_cast<const char*>(tensor.data()), static_cast<std::size_t>(tensor.bytes())};
}

// Any byte but 0 or 1 would be an invalid C++ bool.
inline void normalize_bools(DataType type, void* data, Index count) {
  if (type != type_of<bool>) return;
  for (std::uint8_t& byte :
       std::span{static_cast<std::uint8_t*>(data), static_cast<std::size_t>(count)})
    byte = byte == 0 ? 0 : 1;
}

inline Tensor read_tensor(const InputFile& file, Index offset, DataType type, const Shape& shape) {
  file.expect(offset, type.bytes(shape.count()));
  Tensor tensor{type, shape};
  file.read(offset, tensor.mutable_data(), tensor.bytes());
  normalize_bools(type, tensor.mutable_data(), tensor.size());
  return tensor;
}

// Maps a large tensor instead of reading it, if the file is mappable. That saves memory: most
// weights are packed and then released, and only a few rows of an embedding table are ever read.
inline Tensor map_or_read_tensor(const InputFile& file, Index offset, DataType type,
                                 const Shape& shape) {
  constexpr Index least_bytes = Index{1} << 18;
  if (const Index bytes = type.bytes(shape.count());
      bytes >= least_bytes && type != type_of<bool>) {
    if (const std::shared_ptr<const void> mapped = file.map(offset, bytes, type.bytes(1)))
      return Tensor::adopt(type, shape, mapped.get(), mapped);
  }
  return read_tensor(file, offset, type, shape);
}

}  // namespace tenon::detail
