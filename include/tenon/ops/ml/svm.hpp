// Support vector machines, laid out as in LIBSVM.
#pragma once

#include <numeric>
#include <tenon/ops/ml/linear.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

class SupportVectorModel : public RowModel {
 protected:
  // Without support vectors the model is linear, and its `linear_rows` rows of coefficients take
  // their place.
  SupportVectorModel(const NodeView& node, Index vectors, Index linear_rows)
      : coefficients_{node.attribute<Floats>("coefficients")},
        rho_{node.attribute<Floats>("rho")},
        is_linear_{vectors == 0},
        count_{is_linear_ ? linear_rows : vectors},
        transform_{named_transform(node)},
        vectors_{is_linear_ ? coefficients_ : node.attribute<Floats>("support_vectors")},
        kind_{is_linear_ ? Kind::linear
                         : static_cast<Kind>(
                               node.choice("kernel_type", {"LINEAR", "POLY", "RBF", "SIGMOID"}))} {
    const auto given = node.attribute<Floats>("kernel_params");
    std::copy_n(given.begin(), std::min(given.size(), parameters_.size()), parameters_.begin());
    if (count_ < 1 || vectors_.empty() || vectors_.size() % count_ != 0)
      fail("expected the numbers of ", count_, " vectors, found ", vectors_.size());
    least_features_ = most_features_ = std::ssize(vectors_) / count_;
    work_size_ = count_;
  }

  void expect_sizes(Index coefficients, Index offsets) const {
    if ((!is_linear_ && std::ssize(coefficients_) != coefficients) || std::ssize(rho_) < offsets)
      fail("expected ", coefficients, " coefficients and ", offsets, " of rho, found ",
           coefficients_.size(), " and ", rho_.size());
  }

  // Writes to `rows.work` the kernel function of one row with each support vector.
  void compare(const Rows& rows, Index row) const {
    const auto [gamma, offset, degree] = parameters_;
    for (Index i = 0; i < count_; ++i) {
      const float* vector = vectors_.data() + i * rows.feature_count;
      const auto squared_distance = [](auto a, auto b) { return (a - b) * (a - b); };
      const double sum = kind_ == Kind::radial
                             ? sum_terms(vector, rows.x(row), rows.feature_count, squared_distance)
                             : dot(vector, rows.x(row), rows.feature_count);
      rows.work[i] = kind_ == Kind::linear    ? sum
                     : kind_ == Kind::radial  ? std::exp(-gamma * sum)
                     : kind_ == Kind::sigmoid ? std::tanh(gamma * sum + offset)
                                              : std::pow(gamma * sum + offset, degree);
    }
  }

  Floats coefficients_;
  Floats rho_;
  bool is_linear_;
  Index count_;
  Transform transform_;

 private:
  enum class Kind : std::uint8_t { linear, polynomial, radial, sigmoid };

  Floats vectors_;
  Kind kind_;
  std::array<double, 3> parameters_{};
};

// Class probabilities from pairwise ones, by the second method of Wu, Lin and Weng (2004). For n
// classes, `beats` is n by n, and `work` has room for n * (n + 1) values.
inline void couple_pairs(const double* beats, double* work, std::span<double> p) {
  const Index n = std::ssize(p);
  double* q = work + n;
  double* qp = work;
  for (Index i = 0; i < n; ++i) {
    p[i] = 1 / static_cast<double>(n);
    q[i * n + i] = 0;
    for (Index k = 0; k < n; ++k) {
      if (k == i) continue;
      q[i * n + i] += beats[k * n + i] * beats[k * n + i];
      q[i * n + k] = -beats[k * n + i] * beats[i * n + k];
    }
  }
  const auto multiply = [&] {
    for (Index i = 0; i < n; ++i) qp[i] = std::inner_product(p.begin(), p.end(), q + i * n, 0.0);
    return std::inner_product(p.begin(), p.end(), qp, 0.0);
  };
  for (Index round = 0; round < std::max<Index>(100, n); ++round) {
    double target = multiply();
    if (std::all_of(qp, qp + n, [&](double one) {
          return std::fabs(one - target) < 0.005 / static_cast<double>(n);
        }))
      return;
    for (Index i = 0; i < n; ++i, target = multiply()) {
      throw_if_cancelled();
      const double step = (target - qp[i]) / q[i * n + i];
      p[i] += step;
      for (double& one : p) one /= 1 + step;
    }
  }
}

}  // namespace detail

struct SVMRegressor {
  static constexpr auto schema = detail::regressor_schema(
      "SVMRegressor", attribute<Floats>("coefficients"), attribute<Floats>("kernel_params"),
      attribute<std::string_view>("kernel_type"), attribute<Index>("n_supports"),
      attribute<bool>("one_class"), attribute<Floats>("rho"), attribute<Floats>("support_vectors"));

  static void shape(ShapeContext& node) { detail::set_scores_shape(node, 1); }

  static Workload workload() {
    return {
        .attributes = {{"coefficients", std::vector<float>(512, 1)}, {"rho", std::vector{0.0F}}}};
  }

  class Kernel : public detail::SupportVectorModel {
   public:
    explicit Kernel(const KernelInfo& info)
        : SupportVectorModel{info, info.attribute<Index>("n_supports"), 1},
          one_class_{info.attribute("one_class", false)} {
      expect_sizes(count_, 1);
    }

   private:
    void score(const detail::Rows& rows) const override {
      for (Index row = 0; row < rows.count; ++row) {
        compare(rows, row);
        const double sum =
            rho_[0] +
            (is_linear_ ? rows.work[0] : detail::dot(coefficients_.data(), rows.work, count_));
        rows.y(row)[0] = !one_class_ ? sum : sum > 0 ? 1 : -1;
        rows.finish(row, transform_);
      }
    }

    bool one_class_;
  };
};

// Each pair of classes casts a vote. The scores are probabilities if the node has `prob_a`, and
// otherwise the pairs' decisions.
struct SVMClassifier {
  static constexpr auto schema = detail::classifier_schema(
      "SVMClassifier", attribute<Ints>("classlabels_ints"), attribute<Floats>("coefficients"),
      attribute<Floats>("kernel_params"), attribute<std::string_view>("kernel_type"),
      attribute<Floats>("prob_a"), attribute<Floats>("prob_b"), attribute<Floats>("rho"),
      attribute<Floats>("support_vectors"), attribute<Ints>("vectors_per_class"));

  // Where each class's vectors start, and where the last ones end.
  static std::vector<Index> vector_starts(const NodeView& node) {
    std::vector<Index> starts{0};
    for (const Index count : node.attribute<Ints>("vectors_per_class")) {
      if (count < 0) fail("attribute 'vectors_per_class' must not be negative, found ", count);
      starts.push_back(checked_add(starts.back(), count));
    }
    return starts;
  }

  static void shape(ShapeContext& node) {
    const Index classes = detail::class_labels(node.attributes()).size();
    const bool by_pairs =
        classes > 2 && vector_starts(node).back() > 0 && node.attribute<Floats>("prob_a").empty();
    detail::set_scores_shape(node, by_pairs ? classes * (classes - 1) / 2 : classes);
  }

  static Workload workload() {
    return {.attributes = {{"coefficients", std::vector<float>(1024, 1)},
                           {"rho", std::vector{0.0F}},
                           {"classlabels_ints", {0, 1}}}};
  }

  class Kernel : public detail::SupportVectorModel {
   public:
    explicit Kernel(const KernelInfo& info)
        : SupportVectorModel{info, vector_starts(info).back(),
                             detail::class_labels(info.attributes()).size()},
          starts_{vector_starts(info)},
          slopes_{info.attribute<Floats>("prob_a")},
          offsets_{info.attribute<Floats>("prob_b")} {
      labels_ = detail::class_labels(info.attributes());
      const Index n = labels_.size();
      const Index pairs = n * (n - 1) / 2;
      expect_sizes(checked_multiply(n - 1, count_), is_linear_ ? 1 : pairs);
      if (is_linear_) return;
      if (n < 2 || std::ssize(starts_) != n + 1)
        fail("expected vectors for each of two or more classes, found ", starts_.size() - 1,
             " groups and ", n, " labels");
      if (slopes_.size() != offsets_.size() || (!slopes_.empty() && std::ssize(slopes_) != pairs))
        fail("prob_a and prob_b must be ", pairs, " numbers each, found ", slopes_.size(), " and ",
             offsets_.size());
      work_size_ += n * (2 * n + 1);
    }

   private:
    void score(const detail::Rows& rows) const override {
      for (Index row = 0; row < rows.count; ++row) {
        compare(rows, row);
        if (is_linear_) {
          for (Index i = 0; i < count_; ++i) rows.y(row)[i] = rows.work[i] + rho_[i % rho_.size()];
          rows.finish(row, transform_);
        } else {
          rows.classes[row] = vote(rows.work, rows.y(row));
          detail::apply(transform_, rows.y(row));
        }
      }
    }

    Index vote(double* work, std::span<double> y) const {
      const Index n = labels_.size();
      double* beats = work + count_;
      double* votes = beats + n * n;
      std::fill_n(votes, n, 0);
      const auto side = [&](Index own, Index row) {
        return detail::dot(coefficients_.data() + row * count_ + starts_[own], work + starts_[own],
                           starts_[own + 1] - starts_[own]);
      };
      for (Index i = 0, pair = 0; i < n; ++i) {
        for (Index k = i + 1; k < n; ++k, ++pair) {
          const double decision = side(i, k - 1) + side(k, i) + rho_[pair];
          ++votes[decision > 0 ? i : k];
          if (slopes_.empty()) {
            y[pair] = n == 2 ? -(y[1] = decision) : decision;
          } else {
            beats[i * n + k] = std::clamp(
                1 / (1 + std::exp(decision * slopes_[pair] + offsets_[pair])), 1e-7, 1 - 1e-7);
            beats[k * n + i] = 1 - beats[i * n + k];
          }
        }
      }
      const Index winner = std::max_element(votes, votes + n) - votes;
      if (!slopes_.empty()) detail::couple_pairs(beats, votes, y);
      return winner;
    }

    std::vector<Index> starts_;
    Floats slopes_;
    Floats offsets_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
