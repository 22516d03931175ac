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
      KeptBoxes kept;
      for (Index row = 0; count > 0 && row < scores.size() / count; ++row) {
        context.throw_if_cancelled();
        check_memory(std::ssize(found), sizeof(Index));
        order.clear();
        for (Index i = 0; i < count; ++i) {
          const float score = scores[row * count + i];
          if (!threshold || score > threshold->value())
            order.push_back({~detail::order_key(score), i});
        }
        kept.clear();
        for (Index i = 0, sorted = 0; i < std::ssize(order) && kept.size() < limit; ++i) {
          context.throw_if_cancelled();
          // The limit is often reached early, so the candidates are sorted one batch at a time.
          if (i == sorted) {
            sorted =
                std::min<Index>(std::ssize(order), 4 * i + std::min(limit, count) * 3 / 2 + 16);
            detail::bring_least(std::span{order}.subspan(i), sorted - i);
          }
          const detail::Ranked& candidate = order[i];
          const Box box = read_box(boxes.data() + (row / classes * count + candidate.position) * 4);
          if (kept.suppress(box, overlap)) continue;
          kept.add(box);
          for (const Index part : {row / classes, row % classes, candidate.position})
            found.push_back(part);
        }
      }
      std::copy(found.begin(), found.end(), selected.allocate({std::ssize(found) / 3, 3}));
    }

   private:
    struct Box {
      float area() const { return (high[0] - low[0]) * (high[1] - low[1]); }

      std::array<float, 2> low;
      std::array<float, 2> high;
    };

    // Stored by coordinate, a block at a time, so that the compiler can test several at once.
    class KeptBoxes {
     public:
      Index size() const { return size_; }
      void clear() {
        blocks_.clear();
        size_ = 0;
      }
      void add(const Box& box) {
        const Index i = size_++ % width;
        Block& block = i == 0 ? blocks_.emplace_back() : blocks_.back();
        for (const int axis : {0, 1}) {
          block.low[axis][i] = box.low[axis];
          block.high[axis][i] = box.high[axis];
        }
        block.area[i] = box.area();
      }

      // Whether any kept box's intersection over union with this box is above the limit.
      bool suppress(const Box& box, float limit) const {
        const float area = box.area();
        return std::any_of(blocks_.begin(), blocks_.end(), [&](const Block& block) {
          int count = 0;
          for (Index i = 0; i < width; ++i) {
            const auto side = [&](int axis) {
              const float high =
                  block.high[axis][i] < box.high[axis] ? block.high[axis][i] : box.high[axis];
              const float low =
                  box.low[axis] < block.low[axis][i] ? block.low[axis][i] : box.low[axis];
              return high - low;
            };
            const float shared = side(0) * side(1);
            count += int{side(0) > 0} & int{shared > 0} &
                     int{shared / (area + block.area[i] - shared) > limit};
          }
          return count > 0;
        });
      }

     private:
      static constexpr Index width = 16;
      // An unused slot is an empty box.
      struct Block {
        float low[2][width];
        float high[2][width];
        float area[width];
      };
      std::vector<Block> blocks_;
      Index size_ = 0;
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
