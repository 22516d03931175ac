// The commonest casts, on vectors. They give what `ConvertTo` does.
#pragma once

#include <tenon/core/cpu.hpp>
#include <tenon/core/data_type.hpp>
#include <tenon/core/shape.hpp>

namespace tenon::compute::inline TENON_ABI {

// Converts `count` elements from one type to another.
using CastRow = void (*)(const void* from, void* to, Index count);

// Whether `vector_cast` has a routine for this pair of types.
constexpr bool has_vector_cast(DataType from, DataType to) {
  const auto is_other = [](DataType type) {
    return type == type_of<Float16> || type == type_of<std::uint8_t> || type == type_of<bool> ||
           type == type_of<std::int32_t>;
  };
  return (from == type_of<float> && is_other(to)) ||
         (to == type_of<float> && (is_other(from) || from == type_of<Index> ||
                                   from == type_of<BFloat16> || from == type_of<std::int8_t>));
}

// The routine for a pair of types that `has_vector_cast` accepts.
CastRow vector_cast(const Cpu& cpu, DataType from, DataType to);

}  // namespace tenon::compute::inline TENON_ABI

#ifndef TENON_LINKED_ISAS
#include <tenon/compute/movement/vector_cast.ipp>
#endif
