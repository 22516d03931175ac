#pragma once

#include <map>
#include <tenon/ops/ml/forest.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

// Attributes that are the columns of one table.
class Columns {
 public:
  Columns(const NodeView& node, std::string_view first)
      : node_{node}, rows_{std::ssize(node.attribute<Ints>(first))} {
    if (rows_ > INT32_MAX) fail("attribute ", Quoted{first}, " is too long");
  }

  Index rows() const { return rows_; }

  // An optional attribute that is absent gives all zeros.
  std::vector<std::int32_t> integers(std::string_view name, bool optional = false) const {
    const auto given = node_.attribute<Ints>(name);
    if (!optional || !given.empty()) expect_length(name, std::ssize(given));
    std::vector<std::int32_t> column(rows_);
    for (std::size_t i = 0; i < given.size(); ++i) {
      if (given[i] < INT32_MIN || given[i] > INT32_MAX)
        fail("attribute ", Quoted{name}, " must fit in 32 bits, found ", given[i]);
      column[i] = static_cast<std::int32_t>(given[i]);
    }
    return column;
  }

  std::vector<double> numbers(std::string_view name) const {
    std::vector<double> column = doubles(node_, name);
    expect_length(name, std::ssize(column));
    return column;
  }

  // From the attribute `name`, or from `name_as_tensor`.
  static std::vector<double> doubles(const NodeView& node, std::string_view name) {
    const Tensor list = first_list(node.attributes(), {name, text(name, "_as_tensor")});
    return list.defined() ? converted(list, type_of<double>).to_vector<double>()
                          : std::vector<double>{};
  }

  void expect_length(std::string_view name, Index length) const {
    if (length != rows_)
      fail("attribute ", Quoted{name}, " must have ", rows_, " items, found ", length);
  }

 private:
  const NodeView& node_;
  Index rows_;
};

// The older form, in which nodes have numbers within their trees, and leaves are nodes too.
class NumberedTrees {
 public:
  // The weights' attributes start with `prefix`.
  static Forest read(const NodeView& node, std::string_view prefix) {
    NumberedTrees trees;
    trees.read_nodes(node);
    const Columns table{node, text(prefix, "_ids")};
    const auto tree_ids = table.integers(text(prefix, "_treeids"));
    const auto node_ids = table.integers(text(prefix, "_nodeids"));
    const auto targets = table.integers(text(prefix, "_ids"));
    const auto weights = table.numbers(text(prefix, "_weights"));
    for (Index i = 0; i < table.rows(); ++i) {
      if (const Forest::Link link = trees.link(tree_ids[i], node_ids[i]); link < 0)
        trees.forest_.leaves[~link].push_back({targets[i], weights[i]});
    }
    return std::move(trees.forest_);
  }

 private:
  Forest::Link link(std::int32_t tree, std::int32_t node) const {
    const auto found = links_.find({tree, node});
    if (found == links_.end()) fail("tree ", tree, " has no node ", node);
    return found->second;
  }

  void read_nodes(const NodeView& node) {
    const Columns table{node, "nodes_treeids"};
    const auto trees = table.integers("nodes_treeids");
    const auto ids = table.integers("nodes_nodeids");
    const auto features = table.integers("nodes_featureids");
    const auto missing = table.integers("nodes_missing_value_tracks_true", true);
    const auto thresholds = table.numbers("nodes_values");
    const auto modes = node.attribute<Strings>("nodes_modes");
    table.expect_length("nodes_modes", std::ssize(modes));
    constexpr std::array<std::string_view, 6> tests{"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE",
                                                    "BRANCH_GT",  "BRANCH_EQ", "BRANCH_NEQ"};
    for (Index i = 0; i < table.rows(); ++i) {
      const bool is_leaf = modes[i] == "LEAF";
      const auto own =
          static_cast<Forest::Link>(is_leaf ? ~forest_.leaves.size() : forest_.branches.size());
      const auto test = std::find(tests.begin(), tests.end(), modes[i]) - tests.begin();
      if (!is_leaf && test == std::ssize(tests))
        fail("a node's mode must be LEAF or a BRANCH comparison, found ", Quoted{modes[i]});
      // A tree's first node is its root.
      const auto same_tree = links_.lower_bound({trees[i], INT32_MIN});
      if (same_tree == links_.end() || same_tree->first.first != trees[i])
        forest_.roots.push_back(own);
      if (!links_.emplace(std::pair{trees[i], ids[i]}, own).second)
        fail("tree ", trees[i], " has node ", ids[i], " twice");
      if (is_leaf) forest_.leaves.emplace_back();
      if (!is_leaf)
        forest_.branches.push_back(
            {thresholds[i], {}, features[i], static_cast<Forest::Test>(test), missing[i] != 0});
    }
    const auto if_false = table.integers("nodes_falsenodeids");
    const auto if_true = table.integers("nodes_truenodeids");
    for (Index i = 0; i < table.rows(); ++i) {
      if (const Forest::Link own = link(trees[i], ids[i]); own >= 0)
        forest_.branches[own].next = {link(trees[i], if_false[i]), link(trees[i], if_true[i])};
    }
  }

  Forest forest_;
  std::map<std::pair<std::int32_t, std::int32_t>, Forest::Link> links_;
};

class ForestModel : public RowModel {
 protected:
  ForestModel(const NodeView& node, Forest forest, Index targets, Transform transform)
      : forest_{std::move(forest)},
        base_{Columns::doubles(node, "base_values")},
        transform_{transform} {
    least_features_ = forest_.check(targets);
    if (base_.size() > 1 && std::ssize(base_) != targets)
      fail("expected ", targets, " base values, found ", base_.size());
    if (base_.empty()) base_.push_back(0);
  }

  void score(const Rows& rows) const override {
    forest_.score(rows);
    for (Index row = 0; row < rows.count; ++row) {
      for (Index i = 0; i < rows.score_count; ++i)
        rows.y(row)[i] += base_[base_.size() > 1 ? i : 0];
      if (counts_votes_) even_out_ties(rows.y(row));
      rows.finish(row, transform_);
    }
  }

  // A vote such as 1/10 is stored as a float, so rounding can break a tie. Making near-equal scores
  // equal gives the tie to the first class, as scikit-learn does.
  static void even_out_ties(std::span<double> scores) {
    const double best = *std::max_element(scores.begin(), scores.end());
    for (double& score : scores) {
      if (std::isfinite(best) && best - score <= best * 0x1p-22) score = best;
    }
  }

  Forest forest_;
  std::vector<double> base_;
  Transform transform_;
  bool counts_votes_ = false;  // so that the scores are the classes' probabilities
};

// One of `regressor_schema` and `classifier_schema`, with the attributes of numbered trees.
template <bool Classifies, class... Parts>
consteval auto trees_schema(const Parts&... parts) {
  const auto make = [](const auto&... all) consteval {
    if constexpr (Classifies) {
      return classifier_schema("TreeEnsembleClassifier", all...);
    } else {
      return regressor_schema("TreeEnsembleRegressor", all...);
    }
  };
  return make(attribute<Floats>("base_values"), attribute<Tensor>("base_values_as_tensor"),
              attribute<Ints>("nodes_falsenodeids"), attribute<Ints>("nodes_featureids"),
              attribute<Floats>("nodes_hitrates"), attribute<Tensor>("nodes_hitrates_as_tensor"),
              attribute<Ints>("nodes_missing_value_tracks_true"), attribute<Strings>("nodes_modes"),
              attribute<Ints>("nodes_nodeids"), attribute<Ints>("nodes_treeids"),
              attribute<Ints>("nodes_truenodeids"), attribute<Floats>("nodes_values"),
              attribute<Tensor>("nodes_values_as_tensor"), parts...);
}

// One tree of one branch.
inline Workload stump_workload(std::string_view prefix, Attribute more) {
  return {.attributes = {{"nodes_treeids", {0, 0, 0}},
                         {"nodes_nodeids", {0, 1, 2}},
                         {"nodes_featureids", {0, 0, 0}},
                         {"nodes_values", std::vector<float>(3, 1)},
                         {"nodes_modes", std::vector<std::string>{"BRANCH_LEQ", "LEAF", "LEAF"}},
                         {"nodes_truenodeids", {1, 0, 0}},
                         {"nodes_falsenodeids", {2, 0, 0}},
                         {text(prefix, "_treeids"), {0, 0}},
                         {text(prefix, "_nodeids"), {1, 2}},
                         {text(prefix, "_ids"), {0, 0}},
                         {text(prefix, "_weights"), std::vector{0.0F, 1.0F}},
                         std::move(more)}};
}

}  // namespace detail

struct TreeEnsembleRegressor {
  static constexpr auto schema = detail::trees_schema<false>(
      attribute<std::string_view>("aggregate_function"), attribute<Index>("n_targets"),
      attribute<Ints>("target_ids"), attribute<Ints>("target_nodeids"),
      attribute<Ints>("target_treeids"), attribute<Floats>("target_weights"),
      attribute<Tensor>("target_weights_as_tensor"));

  static void shape(ShapeContext& node) {
    detail::set_scores_shape(node, node.attribute<Index>("n_targets", 1));
  }

  static Workload workload() { return detail::stump_workload("target", {"n_targets", 1}); }

  struct Kernel : detail::ForestModel {
    explicit Kernel(const KernelInfo& info)
        : ForestModel{info, detail::NumberedTrees::read(info, "target"),
                      info.attribute<Index>("n_targets", 1), detail::named_transform(info)} {
      using enum detail::Forest::Aggregate;
      forest_.aggregate =
          std::array{sum, average, min,
                     max}[info.choice("aggregate_function", {"SUM", "AVERAGE", "MIN", "MAX"})];
    }
  };
};

// For two classes, converters emit only the second class's score. It is a probability if no weight
// is negative and there is no transform, and otherwise a margin.
struct TreeEnsembleClassifier {
  static constexpr auto schema = detail::trees_schema<true>(
      attribute<Ints>("class_ids"), attribute<Ints>("class_nodeids"),
      attribute<Ints>("class_treeids"), attribute<Floats>("class_weights"),
      attribute<Tensor>("class_weights_as_tensor"), attribute<Ints>("classlabels_int64s"));

  static void shape(ShapeContext& node) {
    detail::set_scores_shape(node, detail::class_labels(node.attributes()).size());
  }

  static Workload workload() {
    return detail::stump_workload("class", {"classlabels_int64s", {0, 1}});
  }

  class Kernel : public detail::ForestModel {
   public:
    explicit Kernel(const KernelInfo& info)
        : ForestModel{info, detail::NumberedTrees::read(info, "class"),
                      detail::class_labels(info.attributes()).size(),
                      detail::named_transform(info)} {
      labels_ = detail::class_labels(info.attributes());
      const auto ids = info.attribute<Ints>("class_ids");
      if (labels_.size() == 2 && !ids.empty() &&
          std::count(ids.begin(), ids.end(), ids[0]) == std::ssize(ids))
        only_scored_ = ids[0];
      const std::vector<double> weights = detail::Columns::doubles(info, "class_weights");
      counts_votes_ =
          transform_ == detail::Transform::none &&
          std::all_of(weights.begin(), weights.end(), [](double weight) { return weight >= 0; });
    }

   private:
    void score(const detail::Rows& rows) const override {
      if (only_scored_ < 0) return ForestModel::score(rows);
      forest_.score(rows);
      for (Index row = 0; row < rows.count; ++row) {
        const std::span<double> y = rows.y(row);
        y[1] = y[only_scored_] + base_.back();
        y[0] = (counts_votes_ ? 1 : 0) - y[1];
        if (counts_votes_) even_out_ties(y);
        rows.finish(row, transform_);
      }
    }

    Index only_scored_ = -1;
  };
};

struct TreeEnsemble {
  static constexpr auto schema = tenon::schema(
      "TreeEnsemble", opsets(5, 5), domain("ai.onnx.ml"), input("X", "T"), output("Y", "T"),
      constraint("T", float_types), attribute<Index>("aggregate_function"),
      required_attribute<Ints>("leaf_targetids"), required_attribute<Tensor>("leaf_weights"),
      attribute<Tensor>("membership_values"), attribute<Index>("n_targets"),
      required_attribute<Ints>("nodes_falseleafs"), required_attribute<Ints>("nodes_falsenodeids"),
      required_attribute<Ints>("nodes_featureids"), attribute<Tensor>("nodes_hitrates"),
      attribute<Ints>("nodes_missing_value_tracks_true"), required_attribute<Tensor>("nodes_modes"),
      required_attribute<Tensor>("nodes_splits"), required_attribute<Ints>("nodes_trueleafs"),
      required_attribute<Ints>("nodes_truenodeids"), attribute<Index>("post_transform"),
      required_attribute<Ints>("tree_roots"));

  static void shape(ShapeContext& node) {
    detail::set_scores_shape(node, node.attribute<Index>("n_targets", 1));
  }

  static Workload workload() {
    return {.attributes = {{"leaf_targetids", {0, 0}},
                           {"leaf_weights", Tensor::of<float>({2}, {0, 1})},
                           {"nodes_falseleafs", {1}},
                           {"nodes_falsenodeids", {1}},
                           {"nodes_featureids", {0}},
                           {"nodes_modes", Tensor::of<std::uint8_t>({1}, {0})},
                           {"nodes_splits", Tensor::of<float>({1}, {1})},
                           {"nodes_trueleafs", {1}},
                           {"nodes_truenodeids", {0}},
                           {"tree_roots", {0}}}};
  }

  template <class Enum>
  static Enum numbered(std::string_view name, double number, Enum last) {
    if (std::isnan(number) || number < 0 || number > static_cast<int>(last))
      fail("attribute ", Quoted{name}, " must be from 0 to ", static_cast<int>(last), ", found ",
           ConvertTo<Index>{}(number));
    return static_cast<Enum>(number);
  }

  static detail::Forest read(const NodeView& node) {
    using detail::Columns;
    using detail::Forest;
    Forest forest;
    forest.aggregate = numbered("aggregate_function",
                                static_cast<double>(node.attribute<Index>("aggregate_function", 1)),
                                Forest::Aggregate::max);
    forest.roots = Columns{node, "tree_roots"}.integers("tree_roots");
    const Columns leaves{node, "leaf_targetids"};
    const auto targets = leaves.integers("leaf_targetids");
    for (const double weight : leaves.numbers("leaf_weights"))
      forest.leaves.push_back({{targets[forest.leaves.size()], weight}});
    std::vector<double> members;
    for (const double member : Columns::doubles(node, "membership_values")) {
      if (std::isnan(member)) forest.sets.push_back(std::exchange(members, {}));
      if (!std::isnan(member)) members.push_back(member);
    }
    forest.sets.push_back(members);
    for (std::vector<double>& set : forest.sets) std::sort(set.begin(), set.end());

    const Columns table{node, "nodes_featureids"};
    const auto features = table.integers("nodes_featureids");
    const auto missing = table.integers("nodes_missing_value_tracks_true", true);
    const auto modes = table.numbers("nodes_modes");
    const auto splits = table.numbers("nodes_splits");
    const std::array next{table.integers("nodes_falsenodeids"),
                          table.integers("nodes_truenodeids")};
    const std::array is_leaf{table.integers("nodes_falseleafs"), table.integers("nodes_trueleafs")};
    std::size_t sets = 0;
    for (Index i = 0; i < table.rows(); ++i) {
      const Forest::Test test = numbered("nodes_modes", modes[i], Forest::Test::member);
      const auto link = [&](int side) {
        return is_leaf[side][i] != 0 ? ~next[side][i] : next[side][i];
      };
      forest.branches.push_back(
          {test == Forest::Test::member ? static_cast<double>(sets++) : splits[i],
           {link(0), link(1)},
           features[i],
           test,
           missing[i] != 0});
    }
    if (sets > forest.sets.size())
      fail("attribute 'membership_values' must hold ", sets, " sets, found fewer");
    return forest;
  }

  struct Kernel : detail::ForestModel {
    explicit Kernel(const KernelInfo& info)
        : ForestModel{info, read(info), info.attribute<Index>("n_targets", 1),
                      numbered("post_transform",
                               static_cast<double>(info.attribute<Index>("post_transform")),
                               detail::Transform::probit)} {}
  };
};

}  // namespace tenon::ops::inline TENON_ABI
