#pragma once

#include <tenon/ops/common/elementwise.hpp>

namespace tenon::ops::inline TENON_ABI {

struct StringConcat {
  static constexpr auto schema =
      tenon::schema("StringConcat", opsets(20, newest_opset), input<std::string>("X"),
                    input<std::string>("Y"), output<std::string>("Z"), Trait::elementwise);
  static constexpr auto shape = broadcast_inputs;

  struct Kernel : Broadcasting {
    using Text = std::string;

    struct Join {
      Text operator()(const Text& a, const Text& b) const {
        charge_memory(std::ssize(a) + std::ssize(b));
        return a + b;
      }
    };

    static void run(RunContext& context, const compute::StridedWalk& walk, In<Text> x, In<Text> y,
                    Out<Text> z) {
      compute::zip(context.threads(), walk, zip_scalars<Join, Text, Text, Text>, x.data(), y.data(),
                   z.data());
    }
  };
};

struct StringSplit {
  static constexpr auto schema =
      tenon::schema("StringSplit", opsets(20, newest_opset), input<std::string>("X"),
                    output<std::string>("Y", Arg::late), output<Index>("Z"),
                    attribute<std::string_view>("delimiter"), attribute<Index>("maxsplit"));

  static void shape(ShapeContext& node) { node.set_output(1, node.shape(0)); }

  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info)
        : delimiter_{info.attribute<std::string_view>("delimiter")},
          most_cuts_{info.attribute<Index>("maxsplit", -1)} {}

    void run(RunContext& /*context*/, In<std::string> x, LateOut<std::string> y,
             Out<Index> counts) const {
      std::vector<std::string_view> parts;
      Index widest = 0;
      for (Index i = 0; i < x.size(); ++i)
        widest = std::max(widest, counts[i] = split(x[i], parts));
      Shape shape = x.shape();
      shape.push_back(widest);
      std::string* rows = y.allocate(shape);
      Index bytes = 0;
      for (const std::string_view part : parts) bytes += std::ssize(part);
      charge_memory(bytes);
      auto part = parts.begin();
      for (Index i = 0; i < x.size(); part += counts[i++])
        std::copy_n(part, counts[i], rows + i * widest);
    }

   private:
    // As Python's str.split. Returns how many parts it has added.
    Index split(std::string_view rest, std::vector<std::string_view>& parts) const {
      constexpr std::string_view blanks = " \t\n\v\f\r";
      for (Index count = 0;; ++count) {
        if (delimiter_.empty()) {
          rest.remove_prefix(std::min(rest.find_first_not_of(blanks), rest.size()));
          if (rest.empty()) return count;
        }
        const std::size_t end = count == most_cuts_  ? std::string_view::npos
                                : delimiter_.empty() ? rest.find_first_of(blanks)
                                                     : find_delimiter(rest);
        // Each part will become a string, so fail as soon as those would exceed the memory limit.
        if (parts.size() == parts.capacity()) check_memory(std::ssize(parts), sizeof(std::string));
        parts.push_back(rest.substr(0, end));
        if (end == std::string_view::npos) return count + 1;
        rest.remove_prefix(end + delimiter_.size());
      }
    }

    // Searches in chunks, so that it can be cancelled: its time is the product of the two lengths.
    std::size_t find_delimiter(std::string_view rest) const {
      constexpr std::size_t stretch = 1024;
      for (std::size_t first = 0;; first += stretch) {
        const std::size_t end = first + stretch + delimiter_.size();
        const std::size_t found = rest.substr(0, end).find(delimiter_, first);
        if (found != std::string_view::npos || end >= rest.size()) return found;
        throw_if_cancelled();
      }
    }

    std::string_view delimiter_;
    Index most_cuts_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
