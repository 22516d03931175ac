#pragma once

#include <numeric>
#include <tenon/ops/common/axis_layout.hpp>
#include <tenon/ops/search/order_keys.hpp>
#include <unordered_set>

namespace tenon::ops::inline TENON_ABI {

// All NaNs count as one value.
struct Unique {
  static constexpr Arg list_if_any = Arg::optional | Arg::late;
  static constexpr auto schema = tenon::schema(
      "Unique", opsets(11, newest_opset), input("X", "T"), output("Y", "T", Arg::late),
      output<Index>("indices", list_if_any), output<Index>("inverse_indices", list_if_any),
      output<Index>("counts", list_if_any),
      constraint("T", numeric_types | types<bool, std::string>), attribute<Index>("axis"),
      attribute<bool>("sorted"));
  static constexpr auto shape = no_shapes;

  class Kernel {
   public:
    using List = std::optional<LateOut<Index>>;

    explicit Kernel(const KernelInfo& info)
        : flattens_{!info.has_attribute("axis")},
          axis_{info.attribute<Index>("axis")},
          sorted_{info.attribute("sorted", true)} {}

    void run(RunContext& /*context*/, In<Any> x, LateOut<Any> y, List indices, List inverse,
             List counts) const {
      Shape shape = flattens_ ? Shape{x.size()} : x.shape();
      const detail::AxisLayout layout{shape, axis_};
      // A key per element, and several lists with an entry per slice. Empty slices may be many.
      check_memory(x.size(), sizeof(detail::Ranked));
      check_memory(layout.length, 8 * sizeof(Index));
      std::vector<Index> group(layout.length);
      std::vector<Index> firsts = group_slices(x, layout, group);
      if (!sorted_) {
        std::vector<Index> renumbered(firsts.size(), -1);
        firsts.clear();
        for (Index i = 0; i < layout.length; ++i) {
          if (renumbered[group[i]] < 0) {
            renumbered[group[i]] = std::ssize(firsts);
            firsts.push_back(i);
          }
          group[i] = renumbered[group[i]];
        }
      }
      shape[layout.axis] = std::ssize(firsts);
      std::byte* to = y.allocate(shape);
      for (Index slab = 0; slab < layout.outer && x.size() > 0; ++slab) {
        for (const Index first : firsts) {
          copy_elements(x.type(), x.at((slab * layout.length + first) * layout.inner), to,
                        layout.inner);
          to += x.type().bytes(layout.inner);
        }
      }
      std::vector<Index> sizes(firsts.size());
      for (const Index one : group) ++sizes[one];
      write(firsts, indices);
      write(group, inverse);
      write(sizes, counts);
    }

   private:
    static void write(const std::vector<Index>& values, const List& list) {
      if (list) std::copy(values.begin(), values.end(), list->allocate({std::ssize(values)}));
    }

    // Numbers the distinct slices in ascending order, and returns where each first occurs.
    static std::vector<Index> group_slices(In<Any> x, const detail::AxisLayout& layout,
                                           std::vector<Index>& group) {
      const bool is_text = !x.type().is_plain();
      const auto* strings = reinterpret_cast<const std::string*>(x.data());
      std::vector<detail::Ranked> keys(is_text ? 0 : x.size());
      detail::read_ranked(x.type(), x.data(), 1, false, keys);
      const Index lines = layout.lines();
      const auto start_of = [&](Index line) {
        return layout.outer == 1 ? line : layout.line_start(line);
      };
      const auto compare = [&](Index a, Index b) {
        for (Index line = 0; line < lines; ++line) {
          const Index i = start_of(line) + a * layout.inner;
          const Index k = start_of(line) + b * layout.inner;
          const auto order = is_text ? strings[i] <=> strings[k] : keys[i].key <=> keys[k].key;
          if (std::is_neq(order)) return order;
        }
        return std::strong_ordering::equal;
      };
      // Equal slices are found by hashing, so that only one of each is sorted.
      constexpr std::uint64_t mixer = 0x9e3779b97f4a7c15;
      const auto hash = [&](Index slice) {
        std::uint64_t mixed = 0;
        for (Index line = 0; line < lines; ++line) {
          const Index i = start_of(line) + slice * layout.inner;
          mixed = (std::rotl(mixed, 29) ^
                   (is_text ? std::hash<std::string>{}(strings[i]) : keys[i].key)) *
                  mixer;
        }
        return mixed ^ mixed >> 32;
      };
      Index comparisons = 0;
      const auto is_same = detail::stoppable(
          comparisons, [&](Index a, Index b) { return std::is_eq(compare(a, b)); });
      std::unordered_set<Index, decltype(hash), decltype(is_same)> seen{0, hash, is_same};
      std::vector<Index> firsts;
      std::array<Index, 256> recents{};
      const bool are_numbers = lines == 1 && layout.inner == 1 && !is_text;
      for (Index slice = 0; slice < layout.length; ++slice) {
        if (slice % 4096 == 0) throw_if_cancelled();
        // A small cache of recent slices is faster to probe than the set.
        Index& recent =
            recents[are_numbers ? keys[slice].key * mixer >> 56 : hash(slice) % recents.size()];
        if (slice == 0 || (are_numbers ? keys[recent].key != keys[slice].key
                                       : std::is_neq(compare(recent, slice))))
          recent = *seen.insert(slice).first;
        group[slice] = recent == slice ? std::ssize(firsts) : group[recent];
        if (recent == slice) firsts.push_back(slice);
      }
      std::sort(firsts.begin(), firsts.end(), detail::stoppable(comparisons, [&](Index a, Index b) {
                  return std::is_lt(compare(a, b));
                }));

      std::vector<Index> numbers(firsts.size());
      for (Index i = 0; i < std::ssize(firsts); ++i) numbers[group[firsts[i]]] = i;
      for (Index& number : group) number = numbers[number];
      return firsts;
    }

    bool flattens_;
    Index axis_;
    bool sorted_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
