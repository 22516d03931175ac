#pragma once

#include <tenon/compute/quantized/byte_table.hpp>
#include <tenon/ops/quantized/quantization.hpp>
#include <tenon/ops/quantized/tabulate_bytes.hpp>

namespace tenon::ops::inline TENON_ABI {

// Y = table[X], where X's bits are read as unsigned.
struct ByteLookup {
  static constexpr auto schema =
      tenon::schema("ByteLookup", opsets(1, 1), domain(internal_domain),
                    input("X", "T1", Arg::reusable), input("table", "T2"), output("Y", "T2"),
                    constraint("T1", detail::byte_types), constraint("T2", detail::byte_types));
  static bool channels_last(const ChannelsLastForm& /*form*/) { return true; }
  static constexpr auto rules =
      graph_rules(schema, {.channels_last = channels_last, .pass = detail::tabulate_bytes});

  static void shape(ShapeContext& node) {
    if (!node.is_symbolic() && node.shape(1).count() != 256)
      fail("table must have 256 elements, found shape ", node.shape(1));
    same_shape_as_input(node);
  }

  static Workload workload() { return {{Workload::usual_shape(), Workload::weights({256})}}; }

  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info)
        : look_up_{compute::resolve<compute::LookUpBytes>(info.cpu())} {}

    static std::optional<Reach> reach(const BandContext& /*node*/) { return Reach{.inputs = {0}}; }

    void run(RunContext& context, In<Any> x, In<Any> table, Out<Any> y) const {
      context.threads().for_ranges(divide_up(x.size(), 64), 8, [&](Index begin, Index end) {
        look_up_(detail::bytes_in(table), detail::bytes_in(x) + 64 * begin,
                 reinterpret_cast<std::uint8_t*>(y.data()) + 64 * begin,
                 std::min(64 * end, x.size()) - 64 * begin);
      });
    }

   private:
    compute::RoutinePointer<compute::LookUpBytes> look_up_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
