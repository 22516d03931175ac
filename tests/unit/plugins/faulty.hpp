// A plug-in with a planted fault, for `tenon diff` to find.
#pragma once

#include <algorithm>
#include <tenon/kernel/operator.hpp>

namespace faulty {
using namespace tenon;

// It leaks a little, but only in images of as many channels as the option says.
inline constexpr Option<int> channels{"faulty.channels", 256, "Where AddRelu is wrong"};

struct AddRelu {
  static constexpr auto schema =
      tenon::schema("AddRelu", opsets(1, 1), domain("faulty"), input<float>("A"), input<float>("B"),
                    output<float>("Y"));
  static constexpr auto options = uses(channels);
  static constexpr auto shape = same_shape_as_input;
  static constexpr auto fuses = patterns(schema, "Relu(Add(A, B))");

  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info) : channels_{info.config()[channels]} {}

    void run(RunContext& /*context*/, In<float> a, In<float> b, Out<float> y) const {
      const float leak = a.shape()[1] == channels_ ? 0.01F : 0;
      for (Index i = 0; i < y.size(); ++i) y[i] = std::max(a[i] + b[i], leak * (a[i] + b[i]));
    }

   private:
    Index channels_;
  };
};

}  // namespace faulty
