#pragma once

#include <tenon/ops/search/order_keys.hpp>

namespace tenon::ops::inline TENON_ABI {

struct NonMaxSuppression {
  static constexpr auto schema = tenon::schema(
      "NonMaxSuppression", opsets(10, newest_opset), input<float>("boxes"), input<float>("scores"),
      input<Index>("max_output_boxes_per_class", Arg::optional),
      input<float>("iou_threshold", Arg::optional), input<float>("score_threshold", Arg::optional),
      output<Index>("selected_indices", Arg::late), attribute<bool>("center_point_box"));

  static void shape(ShapeContext& node) {
    const Shape& scores = node.shape(1);
    expect_rank("scores", scores, 3);
    expect_shape("boxes", node.shape(0), {scores[0], scores[2], 4});
  }

  static Workload workload() {
    return {{Shape{1, 1000, 4}, Shape{1, 8, 1000}, Workload::list({100}), Tensor::scalar(0.5F)}};
  }

  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info) : centred_{info.attribute("center_point_box", false)} {}

    void run(RunContext& context, In<float> boxes, In<float> scores, OptionalIn<Index> most,
             OptionalIn<float> most_overlap, OptionalIn<float> threshold,
             LateOut<Index> selected) const {
      const Index classes = scores.shape()[1];
      const Index count = scores.shape()[2];
      const Index limit = most ? most->value() : 0;
      const float overlap = most_overlap ? most_overlap->value() : 0;
      if (overlap < 0 || overlap > 1) fail("iou_threshold must be from 0 to 1, found ", overlap);
      std::vector<Index> found;
      std::vector<detail::Ranked> order;
      std::vector<Box> kept;
      for (Index row = 0; count > 0 && row < scores.size() / count; ++row) {
        context.throw_if_cancelled();
        check_memory(std::ssize(found), sizeof(Index));
        order.clear();
        for (Index i = 0; i < count; ++i) {
          const float score = scores[row * count + i];
          if (!threshold || score > threshold->value())
            order.push_back({~detail::order_key(score), i});
        }
        std::sort(order.begin(), order.end());
        kept.clear();
        for (const detail::Ranked& candidate : order) {
          if (std::ssize(kept) >= limit) break;
          context.throw_if_cancelled();
          const Box box = read_box(boxes.data() + (row / classes * count + candidate.position) * 4);
          if (std::any_of(kept.begin(), kept.end(),
                          [&](const Box& other) { return box.overlap(other) > overlap; }))
            continue;
          kept.push_back(box);
          for (const Index part : {row / classes, row % classes, candidate.position})
            found.push_back(part);
        }
      }
      std::copy(found.begin(), found.end(), selected.allocate({std::ssize(found) / 3, 3}));
    }

   private:
    struct Box {
      float area() const { return (high[0] - low[0]) * (high[1] - low[1]); }

      // Intersection over union.
      float overlap(const Box& other) const {
        float shared = 1;
        for (const int i : {0, 1})
          shared *=
              std::max(std::min(high[i], other.high[i]) - std::max(low[i], other.low[i]), 0.0F);
        return shared > 0 ? shared / (area() + other.area() - shared) : 0;
      }

      std::array<float, 2> low;
      std::array<float, 2> high;
    };

    Box read_box(const float* four) const {
      Box box{};
      for (const int i : {0, 1}) {
        box.low[i] = centred_ ? four[i] - four[i + 2] / 2 : std::min(four[i], four[i + 2]);
        box.high[i] = centred_ ? four[i] + four[i + 2] / 2 : std::max(four[i], four[i + 2]);
      }
      return box;
    }

    bool centred_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
