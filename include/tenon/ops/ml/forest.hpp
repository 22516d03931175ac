// Decision trees, whichever operator described them.
#pragma once

#include <tenon/ops/ml/row_model.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

class Forest {
 public:
  // In the order of TreeEnsemble's attribute values.
  enum class Test : std::uint8_t { at_most, below, at_least, above, equal, unequal, member };
  enum class Aggregate : std::uint8_t { average, sum, min, max };

  // A branch's index, or the bitwise complement of a leaf's.
  using Link = std::int32_t;

  struct Branch {
    double threshold;          // for `member`, a position in `sets`
    std::array<Link, 2> next;  // if the test fails, and if it passes
    std::int32_t feature;
    Test test;
    bool missing_passes;
  };

  struct Weight {
    Index target;
    double value;
  };

  // Call this once the lists are filled. It returns how many features a row needs.
  Index check(Index targets) {
    expect_targets(targets);
    for (const std::vector<Weight>& leaf : leaves) {
      for (const Weight& weight : leaf) {
        if (weight.target < 0 || weight.target >= targets)
          fail("a leaf's target must be from 0 to ", targets - 1, ", found ", weight.target);
      }
    }
    Index features = 0;
    std::vector<Index> parents(branches.size());
    for (const Link root : roots) check_link(root);
    for (const Branch& branch : branches) {
      if (branch.feature < 0)
        fail("a feature's number must not be negative, found ", branch.feature);
      features = std::max(features, Index{branch.feature} + 1);
      is_plain_ = is_plain_ && branch.test == Test::at_most && !branch.missing_passes;
      for (const Link link : branch.next) {
        if (check_link(link)) ++parents[link];
      }
    }
    refuse_cycles(parents);
    return features;
  }

  void score(const Rows& rows) const {
    const std::span<double> all{rows.scores, rows.scores + rows.count * rows.score_count};
    const bool adds = aggregate == Aggregate::sum || aggregate == Aggregate::average;
    std::fill(all.begin(), all.end(), adds ? 0 : NAN);
    for (std::size_t tree = 0; tree < roots.size(); ++tree) {
      // Trees may share their nodes, so the model's size does not bound this work.
      if (tree % 64 == 63) throw_if_cancelled();
      std::array<Link, RowModel::block> places;
      std::fill_n(places.begin(), rows.count, roots[tree]);
      is_plain_ ? descend<true>(rows, places) : descend<false>(rows, places);
      for (Index row = 0; row < rows.count; ++row) {
        for (const Weight& weight : leaves[~places[row]]) {
          double& score = rows.y(row)[weight.target];
          score = adds                          ? score + weight.value
                  : aggregate == Aggregate::min ? std::fmin(score, weight.value)
                                                : std::fmax(score, weight.value);
        }
      }
    }
    for (double& score : all) {
      if (aggregate == Aggregate::average)
        score /= static_cast<double>(std::max<std::size_t>(roots.size(), 1));
      if (!adds && std::isnan(score)) score = 0;
    }
  }

  std::vector<Link> roots;
  std::vector<Branch> branches;
  std::vector<std::vector<Weight>> leaves;
  std::vector<std::vector<double>> sets;  // each sorted
  Aggregate aggregate = Aggregate::sum;

 private:
  // Checks that the link is in range, and returns whether it leads to a branch.
  bool check_link(Link link) const {
    if (link >= std::ssize(branches) || ~link >= std::ssize(leaves))
      fail("a tree refers to ", link < 0 ? "leaf " : "node ", link < 0 ? ~link : link,
           ", which is not there");
    return link >= 0;
  }

  void refuse_cycles(std::vector<Index>& parents) const {
    std::vector<Link> order;
    for (Link i = 0; i < std::ssize(parents); ++i) {
      if (parents[i] == 0) order.push_back(i);
    }
    for (std::size_t i = 0; i < order.size(); ++i) {
      for (const Link link : branches[order[i]].next) {
        if (link >= 0 && --parents[link] == 0) order.push_back(link);
      }
    }
    if (order.size() != branches.size()) fail("the nodes of a tree form a cycle");
  }

  bool passes(const Branch& branch, double x) const {
    if (std::isnan(x)) return branch.missing_passes || branch.test == Test::unequal;
    switch (branch.test) {
      case Test::at_most: return x <= branch.threshold;
      case Test::below: return x < branch.threshold;
      case Test::at_least: return x >= branch.threshold;
      case Test::above: return x > branch.threshold;
      case Test::equal: return x == branch.threshold;
      case Test::unequal: return x != branch.threshold;
      case Test::member: break;
    }
    const std::vector<double>& set = sets[static_cast<std::size_t>(branch.threshold)];
    return std::binary_search(set.begin(), set.end(), x);
  }

  // All the rows descend one level at a time, so that their loads overlap. Those that have reached
  // a leaf drop out without a branch to mispredict.
  template <bool IsPlain>
  void descend(const Rows& rows, std::array<Link, RowModel::block>& places) const {
    std::array<Index, RowModel::block> moving;
    for (Index row = 0; row < rows.count; ++row) moving[row] = row;
    for (Index count = places[0] < 0 ? 0 : rows.count; count > 0;) {
      Index kept = 0;
      for (Index i = 0; i < count; ++i) {
        const Index row = moving[kept] = moving[i];
        const Branch& branch = branches[places[row]];
        const double x = rows.x(row)[branch.feature];
        places[row] = branch.next[IsPlain ? x <= branch.threshold : passes(branch, x)];
        kept += places[row] >= 0 ? 1 : 0;
      }
      count = kept;
    }
  }

  bool is_plain_ = true;
};

}  // namespace tenon::ops::inline TENON_ABI::detail
