#pragma once

#include <tenon/ops/common/elements.hpp>

namespace tenon::ops::inline TENON_ABI {

struct MelWeightMatrix {
  static constexpr auto schema = tenon::schema(
      "MelWeightMatrix", opsets(17, newest_opset), input("num_mel_bins", "T1", Arg::decides_shape),
      input("dft_length", "T1", Arg::decides_shape), input("sample_rate", "T1"),
      input("lower_edge_hertz", "T2"), input("upper_edge_hertz", "T2"), output("output", "T3"),
      constraint("T1", index_types), constraint("T2", float_types),
      constraint("T3", numeric_types).from_attribute("output_datatype", type_of<float>),
      attribute<Index>("output_datatype"));

  static void shape(ShapeContext& node) {
    node.set_output(0, {node.integer(1) / 2 + 1, node.integer(0)});
  }

  static Workload workload() {
    return {{Tensor::scalar(80), Tensor::scalar(400), Tensor::scalar(16000), Tensor::scalar(0),
             Tensor::scalar(8000)}};
  }

  struct Kernel {
    // Each band is a triangle, whose feet are the centres of its two neighbours.
    static void run(RunContext& /*context*/, In<Any> /*bands*/, In<Any> length, In<Any> rate,
                    In<Any> low, In<Any> high, Out<Any> y) {
      const Index bands = y.shape()[1];
      const auto mel = [](double hertz) { return std::log1p(hertz / 700); };
      const double step = (mel(high.number()) - mel(low.number())) / static_cast<double>(bands + 2);
      const auto edge = [&](Index i) {
        const double hertz = 700 * std::expm1(mel(low.number()) + step * static_cast<double>(i));
        const double bin = std::floor((length.number() + 1) * hertz / rate.number());
        if (std::isnan(bin) || bin < 0 ||
            bin > static_cast<double>(y.shape()[0] - (i <= bands ? 1 : 0)) || step < 0)
          fail("the edges must ascend from 0 to half the sample rate of ", rate.integer(),
               ", found ", low.number(), " and ", high.number());
        return static_cast<Index>(bin);
      };
      detail::fill_elements(y.type(), nullptr, y.data(), y.size());
      for (Index band = 0; band < bands; ++band) {
        const Index centre = edge(band + 1);
        for (const Index foot : {edge(band), edge(band + 2)}) {
          for (Index bin = std::min(foot + 1, centre); bin < std::max(foot, centre); ++bin)
            y.set_number(bin * bands + band,
                         static_cast<double>(bin - foot) / static_cast<double>(centre - foot));
        }
        y.set_number(centre * bands + band, 1);
      }
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
