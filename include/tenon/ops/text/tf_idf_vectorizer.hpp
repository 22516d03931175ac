#pragma once

#include <map>
#include <tenon/ops/common/lookup.hpp>
#include <unordered_map>

namespace tenon::ops::inline TENON_ABI {

struct TfIdfVectorizer {
  static constexpr auto schema = tenon::schema(
      "TfIdfVectorizer", opsets(9, newest_opset), input("X", "T"), output<float>("Y"),
      constraint("T", index_types | types<std::string>),
      required_attribute<Index>("max_gram_length"), required_attribute<Index>("max_skip_count"),
      required_attribute<Index>("min_gram_length"), required_attribute<std::string_view>("mode"),
      required_attribute<Ints>("ngram_counts"), required_attribute<Ints>("ngram_indexes"),
      attribute<Ints>("pool_int64s"), attribute<Strings>("pool_strings"),
      attribute<Floats>("weights"));

  static void shape(ShapeContext& node) {
    Shape y = node.shape(0);
    if (y.rank() != 1 && y.rank() != 2) fail("X must have rank 1 or 2, found shape ", y);
    Index& width = y[y.rank() - 1] = 0;
    for (const Index column : node.attribute<Ints>("ngram_indexes")) {
      if (column < 0) fail("attribute 'ngram_indexes' must not be negative, found ", column);
      width = std::max(width, checked_add(column, 1));
    }
    node.set_output(0, y);
  }

  static Workload workload() {
    return {.attributes = {{"max_gram_length", 2},
                           {"max_skip_count", 0},
                           {"min_gram_length", 1},
                           {"mode", "TF"},
                           {"ngram_counts", {0, 2}},
                           {"ngram_indexes", {0, 1, 2}},
                           {"pool_int64s", {1, 2, 1, 2}}}};
  }

  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info)
        : shortest_{info.attribute<Index>("min_gram_length")},
          longest_{info.attribute<Index>("max_gram_length")},
          most_skipped_{info.attribute<Index>("max_skip_count")},
          mode_{static_cast<Mode>(info.choice("mode", {"TF", "IDF", "TFIDF"}))} {
      if (shortest_ < 1 || longest_ < shortest_ || most_skipped_ < 0)
        fail("expected gram lengths that ascend from 1 and no negative skip, found ", shortest_,
             ", ", longest_, " and ", most_skipped_);
      const Tensor pool = detail::needed_list(
          info.attributes(), {info.input_type(0).is_plain() ? "pool_int64s" : "pool_strings"});
      words_ = detail::Lookup{pool};
      const auto columns = info.attribute<Ints>("ngram_indexes");
      read_grams(pool, info.attribute<Ints>("ngram_counts"), columns);
      const auto weights = info.attribute<Floats>("weights");
      if (!weights.empty() && weights.size() != columns.size())
        fail("attribute 'weights' must be ", columns.size(), " numbers, found ", weights.size());
      for (std::size_t i = 0; i < weights.size(); ++i) weights_[columns[i]] = weights[i];
    }

    static Scratch<Index> plan(PlanContext& node) {
      return node.scratch<Index>(node.shape(0).back());
    }

    void run(RunContext& context, Scratch<Index> scratch, In<Any> x, Out<float> y) const {
      const Index length = x.shape().back();
      const Index width = y.shape().back();
      Index* words = context.scratch(scratch);
      std::fill(y.begin(), y.end(), 0.0F);
      for (Index row = 0; row < y.size() / width; ++row) {
        for (Index i = 0; i < length; ++i) words[i] = words_.find(x, row * length + i);
        count_grams({words, words + length}, y.data() + row * width);
      }
      for (Index i = 0; i < y.size() && mode_ == Mode::idf; ++i) y[i] = std::min(y[i], 1.0F);
      for (Index row = 0; row < y.size() && mode_ != Mode::tf; row += width) {
        for (const auto& [column, weight] : weights_) y[row + column] *= weight;
      }
    }

   private:
    enum class Mode : std::uint8_t { tf, idf, tf_idf };

    void read_grams(const Tensor& pool, Ints starts, Ints columns) {
      auto column = columns.begin();
      firsts_.resize(pool.size());
      for (Index length = 1; length <= std::ssize(starts); ++length) {
        const Index start = starts[length - 1];
        const Index end = length < std::ssize(starts) ? starts[length] : pool.size();
        if (start < 0 || end < start || end > pool.size() || (end - start) % length != 0 ||
            (end - start) / length > columns.end() - column)
          fail("attribute 'ngram_counts' must divide the ", pool.size(),
               " pool items into at most ", columns.size(), " grams, found ", starts);
        for (Index first = start; first < end; first += length) {
          Index prefix = 0;
          for (Index i = first; i < first + length; ++i) {
            const Index word = words_.find(pool.type(), pool.data(), i);
            Index& longer = prefix == 0 ? firsts_[word] : longer_[edge(prefix, word)];
            if (longer == 0) {
              longer = std::ssize(columns_);
              columns_.push_back(-1);
            }
            prefix = longer;
          }
          columns_[prefix] = *column++;
        }
      }
    }

    Index edge(Index prefix, Index word) const { return prefix * std::ssize(firsts_) + word; }

    // The trie node for `prefix` followed by `word`, or zero if no n-gram starts that way.
    Index extended(Index prefix, Index word) const {
      if (word < 0 || prefix == 0) return word < 0 ? 0 : firsts_[word];
      const auto found = longer_.find(edge(prefix, word));
      return found == longer_.end() ? 0 : found->second;
    }

    void count_grams(Ints words, float* counts) const {
      const Index size = std::ssize(words);
      for (Index skipped = 0; skipped <= std::min(most_skipped_, size); ++skipped) {
        // A single word is the same whatever the skip, so it is counted once.
        const Index shortest = std::max<Index>(shortest_, skipped == 0 ? 1 : 2);
        for (Index start = 0; start < size; ++start) {
          if (start % 1024 == 0) throw_if_cancelled();
          for (Index length = 1, i = start, prefix = 0; length <= longest_ && i < size;
               ++length, i += skipped + 1) {
            prefix = extended(prefix, words[i]);
            if (prefix == 0) break;
            if (length >= shortest && columns_[prefix] >= 0) ++counts[columns_[prefix]];
          }
        }
      }
    }

    Index shortest_;
    Index longest_;
    Index most_skipped_;
    Mode mode_;
    std::map<Index, float> weights_;  // by output column
    detail::Lookup words_;
    // A trie of the n-grams: the root's children, the other edges, and each node's column or -1.
    std::vector<Index> firsts_;
    std::unordered_map<Index, Index> longer_;
    std::vector<Index> columns_{-1};
  };
};

}  // namespace tenon::ops::inline TENON_ABI
