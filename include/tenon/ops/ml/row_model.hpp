// Kernels for a model that scores each row of features on its own.
#pragma once

#include <numbers>
#include <tenon/compute/plain_loop.hpp>
#include <tenon/ops/ml/ml_schema.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

// In the order of TreeEnsemble's attribute values.
enum class Transform : std::uint8_t { none, softmax, logistic, softmax_zero, probit };

inline Transform named_transform(const NodeView& node) {
  return static_cast<Transform>(
      node.choice("post_transform", {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"}));
}

// The normal distribution's quantile, by Newton's method on the logarithm of its lower tail.
inline double probit(double p) {
  const double tail = std::min(p, 1 - p);
  double x = -std::sqrt(-2 * std::log(2 * tail));
  for (int step = 0; step < 8 && std::isfinite(x); ++step) {
    const double below = std::erfc(-x / std::numbers::sqrt2) / 2;
    x -= std::log(below / tail) * below * std::sqrt(2 * std::numbers::pi) * std::exp(x * x / 2);
  }
  return p < 0.5 ? x : -x;
}

inline void apply(Transform transform, std::span<double> scores) {
  using enum Transform;
  if (transform == none) return;
  double greatest = scores[0];
  for (const double score : scores) greatest = score > greatest ? score : greatest;
  // The shift cancels out. Without it, `exp(0)` for the max would take an unpredictable branch.
  constexpr double shift = 1;
  double total = 0;
  for (double& score : scores) {
    if (transform == logistic || transform == Transform::probit) {
      score = transform == logistic ? 1 / (1 + std::exp(-score)) : detail::probit(score);
    } else {
      total += score = transform == softmax_zero && std::fabs(score) <= 1e-7
                           ? 0
                           : std::exp(score - greatest - shift);
    }
  }
  const double share = total > 0 ? 1 / total : 1;
  for (double& score : scores) score *= share;
}

// Some rows of features, and as many rows for their scores.
struct Rows {
  Index count;
  const double* features;
  Index feature_count;
  double* scores;
  Index score_count;
  Index* classes;  // the position of each row's label
  double* work;

  const double* x(Index row) const { return features + row * feature_count; }
  std::span<double> y(Index row) const {
    return {scores + row * score_count, scores + (row + 1) * score_count};
  }

  // Records the class with the highest score, and then transforms the scores.
  void finish(Index row, Transform transform) const {
    // A branchless argmax, since the winner is unpredictable.
    Index best = 0;
    for (Index i = 1; i < score_count; ++i) best += (i - best) * Index{y(row)[i] > y(row)[best]};
    classes[row] = best;
    apply(transform, y(row));
  }
};

class RowModel {
 public:
  // Rows are scored in blocks, so that each part of a model is fetched once per block.
  static constexpr Index block = 64;

  struct Plan {
    Index rows;
    Index lane_size;
    int lanes;
    Scratch<double> memory;
  };

  virtual ~RowModel() = default;

  Plan plan(PlanContext& node) const {
    const Index rows = row_count(node.shape(0));
    const Index features = node.shape(0).back();
    if (features < least_features_ || features > most_features_)
      fail("X must have ", least_features_, most_features_ > least_features_ ? " or more" : "",
           " features, found shape ", node.shape(0));
    const Index row_size = checked_add(features, node.output_shape(node.output_count() - 1)[1]);
    const Index lane_size =
        checked_add(checked_multiply(std::min(rows, block), row_size), work_size_);
    const auto lanes = static_cast<int>(std::min<Index>(node.threads(), divide_up(rows, block)));
    return {rows, lane_size, lanes, node.scratch<double>(checked_multiply(lane_size, lanes))};
  }

  template <class Y>
  void run(RunContext& context, const Plan& plan, In<Any> x, Out<Y> y) const {
    score_all(context, plan, x, nullptr, y.template as<Any>());
  }
  void run(RunContext& context, const Plan& plan, In<Any> x, Out<Any> labels,
           Out<float> scores) const {
    score_all(context, plan, x, &labels, scores.as<Any>());
  }

 protected:
  virtual void score(const Rows& rows) const = 0;

  Index least_features_ = 0;
  Index most_features_ = INT64_MAX;
  Index work_size_ = 0;
  Tensor labels_;

 private:
  void score_all(RunContext& context, const Plan& plan, In<Any> x, const Out<Any>* labels,
                 Out<Any> y) const {
    const Index features = x.shape().back();
    const Index width = y.shape()[1];
    context.threads()
        .at_most(plan.lanes)
        .for_each(divide_up(plan.rows, block), [&](Index task, int lane) {
          context.throw_if_cancelled();
          const Index first = task * block;
          const Index count = std::min(block, plan.rows - first);
          double* memory = context.scratch(plan.memory) + lane * plan.lane_size;
          with_number_type(x.type(), [&]<class T>(T) {
            const T* from = x.as<T>().data() + first * features;
            if constexpr (std::same_as<T, float>) {
              compute::for_each_independent(count * features,
                                            [=](Index i) { memory[i] = from[i]; });
            } else {
              std::transform(from, from + count * features, memory, ConvertTo<double>{});
            }
          });
          std::array<Index, block> classes{};
          const Rows rows{count,
                          memory,
                          features,
                          memory + count * features,
                          width,
                          classes.data(),
                          memory + count * (features + width)};
          score(rows);
          if (y.type() == type_of<float>) {
            std::transform(rows.scores, rows.scores + count * width, &y.as<float>()[first * width],
                           ConvertTo<float>{});
          } else {
            for (Index i = 0; i < count * width; ++i)
              y.set_number(first * width + i, rows.scores[i]);
          }
          for (Index i = 0; i < count && labels != nullptr; ++i) {
            if (labels_.type() == type_of<Index>) {
              labels->as<Index>()[first + i] =
                  static_cast<const Index*>(labels_.data())[classes[i]];
            } else {
              copy_elements(labels_.type(), element_at(labels_, classes[i]), labels->at(first + i),
                            1);
            }
          }
        });
  }
};

template <class... Parts>
consteval auto regressor_schema(std::string_view name, const Parts&... parts) {
  return ml_schema(name, input("X", "T"), output<float>("Y"), constraint("T", feature_types),
                   attribute<std::string_view>("post_transform"), parts...);
}

template <class... Parts>
consteval auto classifier_schema(std::string_view name, const Parts&... parts) {
  return ml_schema(name, input("X", "T1"), output("Y", "T2"), output<float>("Z"),
                   constraint("T1", feature_types),
                   constraint("T2", label_types).deduced(class_label_type),
                   attribute<Strings>("classlabels_strings"),
                   attribute<std::string_view>("post_transform"), parts...);
}

inline void expect_targets(Index count) {
  if (count < 1) fail("expected at least one target, found ", count);
}

// A classifier's labels come before its scores.
inline void set_scores_shape(ShapeContext& node, Index width) {
  expect_targets(width);
  const Index rows = row_count(node.shape(0));
  node.set_output(0, {rows});
  node.set_output(node.output_count() - 1, {rows, width});
}

}  // namespace tenon::ops::inline TENON_ABI::detail
