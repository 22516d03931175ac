#pragma once

#include <tenon/ops/ml/row_model.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

// The sum of `term(weights[i], x[i])`. `term` must accept both doubles and vectors of two.
template <class Term>
[[gnu::always_inline]] inline double sum_terms(const float* weights, const double* x, Index count,
                                               Term term) {
  // NOLINTBEGIN(modernize-use-using): GCC ignores the attribute on an alias
  typedef float Floats4 __attribute__((vector_size(16), aligned(4), may_alias));
  typedef double Doubles2 __attribute__((vector_size(16), aligned(8), may_alias));
  // NOLINTEND(modernize-use-using)
  // Several sums hide the latency of each addition.
  Doubles2 sums[2]{};
  Index i = 0;
  for (; i + 4 <= count; i += 4) {
    const Floats4 some = *reinterpret_cast<const Floats4*>(weights + i);
    sums[0] += term(__builtin_convertvector(__builtin_shufflevector(some, some, 0, 1), Doubles2),
                    *reinterpret_cast<const Doubles2*>(x + i));
    sums[1] += term(__builtin_convertvector(__builtin_shufflevector(some, some, 2, 3), Doubles2),
                    *reinterpret_cast<const Doubles2*>(x + i + 2));
  }
  double rest = 0;
  for (; i < count; ++i) rest += term(double{weights[i]}, x[i]);
  return (sums[0] + sums[1])[0] + (sums[0] + sums[1])[1] + rest;
}

inline double dot(const float* weights, const double* x, Index count) {
  return sum_terms(weights, x, count, [](auto weight, auto value) { return weight * value; });
}

// With one score for two classes, the first class gets its negative.
class LinearModel : public RowModel {
 public:
  LinearModel(const NodeView& node, Index scores, Floats offsets, Tensor labels = {})
      : weights_{node.attribute<Floats>("coefficients")},
        offsets_{offsets},
        scores_{scores},
        transform_{named_transform(node)} {
    labels_ = std::move(labels);
    if (scores < 1 || weights_.size() % scores != 0 ||
        (offsets.size() > 1 && std::ssize(offsets) != scores))
      fail("expected coefficients and intercepts for ", scores, " scores, found ", weights_.size(),
           " and ", offsets.size());
    least_features_ = most_features_ = std::ssize(weights_) / scores;
  }

 private:
  void score(const Rows& rows) const override {
    for (Index row = 0; row < rows.count; ++row) {
      const std::span<double> y = rows.y(row).last(scores_);
      for (Index i = 0; i < scores_; ++i)
        y[i] = dot(weights_.data() + i * rows.feature_count, rows.x(row), rows.feature_count) +
               (offsets_.empty() ? 0 : offsets_[offsets_.size() == 1 ? 0 : i]);
      if (rows.score_count > scores_) rows.y(row)[0] = -y[0];
    }
    // A separate loop, so that the exponentials of several rows overlap.
    for (Index row = 0; row < rows.count; ++row) rows.finish(row, transform_);
  }

  Floats weights_;
  Floats offsets_;
  Index scores_;
  Transform transform_;
};

}  // namespace detail

struct LinearRegressor {
  static constexpr auto schema =
      detail::regressor_schema("LinearRegressor", attribute<Floats>("coefficients"),
                               attribute<Floats>("intercepts"), attribute<Index>("targets"));

  static void shape(ShapeContext& node) {
    detail::set_scores_shape(node, node.attribute<Index>("targets", 1));
  }

  static Workload workload() {
    return {.attributes = {{"coefficients", std::vector<float>(512, 1)}}};
  }

  struct Kernel : detail::LinearModel {
    explicit Kernel(const KernelInfo& info)
        : LinearModel{info, info.attribute<Index>("targets", 1),
                      info.attribute<Floats>("intercepts")} {}
  };
};

struct LinearClassifier {
  static constexpr auto schema =
      detail::classifier_schema("LinearClassifier", attribute<Ints>("classlabels_ints"),
                                required_attribute<Floats>("coefficients"),
                                attribute<Floats>("intercepts"), attribute<Index>("multi_class"));

  static void shape(ShapeContext& node) {
    detail::set_scores_shape(node, detail::class_labels(node.attributes()).size());
  }

  static Workload workload() {
    return {.attributes = {{"coefficients", std::vector<float>(1024, 1)},
                           {"classlabels_ints", {0, 1}}}};
  }

  struct Kernel : detail::LinearModel {
    explicit Kernel(const KernelInfo& info)
        : Kernel{info, detail::class_labels(info.attributes()),
                 info.attribute<Floats>("intercepts")} {}
    Kernel(const KernelInfo& info, const Tensor& labels, Floats intercepts)
        : LinearModel{info, labels.size() == 2 && intercepts.size() == 1 ? 1 : labels.size(),
                      intercepts, labels} {}
  };
};

}  // namespace tenon::ops::inline TENON_ABI
