#pragma once

#include <functional>
#include <tenon/ops/common/elementwise.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

// Signedness does not matter to these operators, so there is one loop for each element size.
class BitwiseKernel : public Broadcasting {
 public:
  void run(RunContext& context, const compute::StridedWalk& walk, In<Any> a, In<Any> b,
           Out<Any> c) const {
    const Index a_step = walk.step(0);
    const Index b_step = walk.step(1);
    walk.for_each_row(context.threads(), [&](const compute::StridedWalk::Row& row) {
      row_(a.at(row.inputs[0]), a_step, b.at(row.inputs[1]), b_step, c.at(row.output), row.length);
    });
  }

 protected:
  template <class Function>
  void choose(const KernelInfo& info) {
    const int bits = info.input_type(0).bits();
    row_ = bits == 8    ? row<Function, std::uint8_t>
           : bits == 16 ? row<Function, std::uint16_t>
           : bits == 32 ? row<Function, std::uint32_t>
                        : row<Function, std::uint64_t>;
  }

 private:
  template <class Function, class T>
  static void row(const void* a, Index a_step, const void* b, Index b_step, void* c, Index count) {
    if (sizeof(T) == 4 && a_step == 1 && b_step == 1)
      return compute::for_each_independent<4>(count, [=](Index i) {
        static_cast<T*>(c)[i] =
            Function{}(static_cast<const T*>(a)[i], static_cast<const T*>(b)[i]);
      });
    zip_scalars<Function>(static_cast<const T*>(a), a_step, static_cast<const T*>(b), b_step,
                          static_cast<T*>(c), count);
  }

  void (*row_)(const void*, Index, const void*, Index, void*, Index) = nullptr;
};

template <class Function>
struct Bitwise {
  static constexpr auto shape = broadcast_inputs;

  struct Kernel : BitwiseKernel {
    explicit Kernel(const KernelInfo& info) { choose<Function>(info); }
  };
};

}  // namespace detail

struct BitwiseAnd : detail::Bitwise<std::bit_and<>> {
  static constexpr auto schema =
      binary_schema("BitwiseAnd", opsets(18, newest_opset), integer_types);
};

struct BitwiseOr : detail::Bitwise<std::bit_or<>> {
  static constexpr auto schema =
      binary_schema("BitwiseOr", opsets(18, newest_opset), integer_types);
};

struct BitwiseXor : detail::Bitwise<std::bit_xor<>> {
  static constexpr auto schema =
      binary_schema("BitwiseXor", opsets(18, newest_opset), integer_types);
};

struct BitwiseNot {
  static constexpr auto schema =
      unary_schema("BitwiseNot", opsets(18, newest_opset), integer_types);
  static constexpr auto shape = same_shape_as_input;

  struct Kernel {
    static void run(RunContext& context, In<Any> x, Out<Any> y) {
      map_scalars<std::bit_not<>>(context.threads(), x.data(), y.data(), x.type().bytes(x.size()));
    }
  };
};

// A shift that is negative, or by the type's width or more, leaves only copies of the sign bit.
struct BitShift {
  static constexpr auto schema = binary_schema("BitShift", opsets(11, newest_opset), integer_types,
                                               required_attribute<std::string_view>("direction"));
  static constexpr auto shape = broadcast_inputs;

  template <bool Left>
  struct Shift {
    template <class T>
    T operator()(T x, T places) const {
      if (places >= 8 * sizeof(T)) return 0;
      return static_cast<T>(Left ? std::uint64_t{x} << places : x >> places);
    }
  };

  struct ShiftSignedRight {
    template <class T>
    T operator()(T x, T places) const {
      return static_cast<T>(static_cast<std::make_signed_t<T>>(x) >>
                            std::min<T>(places, 8 * sizeof(T) - 1));
    }
  };

  static Workload workload() { return {.attributes = {{"direction", "LEFT"}}}; }

  struct Kernel : detail::BitwiseKernel {
    explicit Kernel(const KernelInfo& info) {
      if (info.choice("direction", {"LEFT", "RIGHT"}) == 0) {
        choose<Shift<true>>(info);
      } else if (signed_types.contains(info.input_type(0))) {
        choose<ShiftSignedRight>(info);
      } else {
        choose<Shift<false>>(info);
      }
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
