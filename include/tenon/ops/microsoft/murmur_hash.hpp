#pragma once

#include <bit>
#include <tenon/ops/microsoft/ms_schema.hpp>

namespace tenon::ops::inline TENON_ABI {

// The 32-bit MurmurHash3 of each element's bytes. skl2onnx writes it for FeatureHasher.
struct MsMurmurHash3 {
  static DataType hash_type(DataTypes /*inputs*/, const Attributes& attributes) {
    return read_attribute(attributes, "positive", true) ? type_of<std::uint32_t>
                                                        : type_of<std::int32_t>;
  }

  static constexpr auto schema =
      tenon::schema("MurmurHash3", opsets(1, 1), domain(detail::microsoft_domain), input("X", "T1"),
                    output("Y", "T2"),
                    constraint("T1", index_types | native_float_types |
                                         types<std::uint32_t, std::uint64_t, std::string>),
                    constraint("T2", types<std::int32_t, std::uint32_t>).deduced(hash_type),
                    attribute<bool>("positive"), attribute<Index>("seed"), Trait::elementwise);
  static constexpr auto shape = same_shape_as_input;

  static std::uint32_t hash(std::string_view bytes, std::uint32_t state) {
    for (std::size_t at = 0; at < bytes.size(); at += 4) {
      const std::string_view piece = bytes.substr(at, 4);
      std::uint32_t word = 0;
      std::memcpy(&word, piece.data(), piece.size());
      state ^= std::rotl(word * 0xcc9e2d51U, 15) * 0x1b873593U;
      if (piece.size() == 4) state = std::rotl(state, 13) * 5 + 0xe6546b64U;
    }
    state ^= static_cast<std::uint32_t>(bytes.size());
    state = (state ^ state >> 16) * 0x85ebca6bU;
    state = (state ^ state >> 13) * 0xc2b2ae35U;
    return state ^ state >> 16;
  }

  struct Kernel {
    static std::uint32_t plan(PlanContext& node) {
      return static_cast<std::uint32_t>(node.attribute<Index>("seed"));
    }

    static void run(RunContext& /*context*/, std::uint32_t seed, In<Any> x, Out<Any> y) {
      for (Index i = 0; i < x.size(); ++i) {
        const std::string_view bytes =
            x.type().is_plain()
                ? std::string_view(reinterpret_cast<const char*>(x.at(i)), x.type().bytes(1))
                : x.as<std::string>()[i];
        reinterpret_cast<std::uint32_t*>(y.data())[i] = hash(bytes, seed);
      }
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
