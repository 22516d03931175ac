// What the operators share that give the same elements a new shape.
#pragma once

#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

template <class... Parts>
consteval auto view_schema(std::string_view name, OpsetRange opsets, const Parts&... parts) {
  return schema(name, opsets, input("data", "T", Arg::aliased), output("result", "T"),
                constraint("T", tensor_types), parts...);
}

// In a plan the output is usually just a view of the input, and this is never called.
struct CopyKernel {
  static void run(RunContext& /*context*/, In<Any> data, Out<Any> result) {
    copy_elements(data.type(), data.data(), result.data(), data.size());
  }
  static void run(RunContext& context, In<Any> data, OptionalIn<Index> /*shape*/, Out<Any> result) {
    run(context, data, result);
  }
};

}  // namespace detail

}  // namespace tenon::ops::inline TENON_ABI
