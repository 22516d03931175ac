// The operands are taken in order, and each pair becomes one MatMul.
#pragma once

#include <tenon/ops/linear/relabel.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

// An Einsum equation, parsed into terms in Relabel's notation.
struct Equation {
  explicit Equation(std::string_view spelling) {
    std::string plain;
    std::remove_copy(spelling.begin(), spelling.end(), std::back_inserter(plain), ' ');
    const std::size_t arrow = plain.find("->");
    const std::string left = plain.substr(0, arrow);
    for (std::size_t start = 0, end = 0; end < left.size() || inputs.empty(); start = end + 1) {
      end = std::min(left.find(',', start), left.size());
      inputs.push_back(term(left.substr(start, end - start), spelling));
    }
    const auto uses = [&](char label) { return std::count(left.begin(), left.end(), label); };
    output = arrow == std::string::npos ? "." : term(plain.substr(arrow + 2), spelling);
    for (char label = 'A'; label <= 'z' && arrow == std::string::npos; ++label) {
      if (uses(label) == 1) output += label;
    }
    for (const char label : output) {
      if (label != '.' && (uses(label) == 0 || output.find(label) != output.rfind(label)))
        fail("each output label must come from an input and stand once, found ", Quoted{spelling});
    }
  }

  std::vector<std::string> inputs;
  std::string output;

 private:
  static std::string term(std::string labels, std::string_view spelling) {
    const std::size_t ellipsis = labels.find("...");
    if (ellipsis != std::string::npos) labels.erase(ellipsis, 2);
    for (std::size_t i = 0; i < labels.size(); ++i) {
      if (const char lower = static_cast<char>(labels[i] | 0x20);
          i != ellipsis && (lower < 'a' || lower > 'z'))
        fail("each term must be letters and at most one ellipsis, found ", Quoted{spelling});
    }
    return labels;
  }
};

class Contraction {
 public:
  using Value = FunctionBuilder::Value;

  struct Term {
    Value value;
    std::string labels;
  };

  explicit Contraction(FunctionBuilder& f) : f_{f} {}

  // Sums over the axes that `needed` lacks.
  Term reduced(const Term& term, const std::string& needed) const {
    const std::string kept = letters(term.labels, needed, true);
    const std::string summed = letters(term.labels, needed, false);
    if (summed.empty()) return term;
    std::vector<Index> axes;
    for (Index axis = -std::ssize(summed); axis < 0; ++axis) axes.push_back(axis);
    return {f_("ReduceSum", {arranged(term, kept + summed), f_.ints(axes)}, "keepdims", 0),
            "." + kept};
  }

  Term product(Term a, Term b, const std::string& needed) const {
    a = reduced(a, needed + b.labels);
    b = reduced(b, needed + a.labels);
    const std::string shared = letters(a.labels, b.labels, true);
    const std::string batch = letters(shared, needed, true);
    const std::string depth = letters(shared, needed, false);
    const std::string rows = letters(a.labels, shared, false);
    const std::string columns = letters(b.labels, shared, false);
    const std::string kept = batch + rows + columns;
    if (depth.empty() || (rows.empty() && columns.empty()))
      return reduced(
          {f_("Mul", {arranged(a, kept + depth), arranged(b, kept + depth)}), "." + kept + depth},
          kept);
    // MatMul sees the summed axes flattened into one, so Expand first broadcasts each of them.
    Value right = arranged(b, batch + depth + columns);
    const Value left =
        f_("Expand", {arranged(a, batch + rows + depth), last_dims(right, depth, columns)});
    if (may_broadcast(b.value)) {
      const Value ones = f_.ints(std::vector<Index>(columns.size(), 1));
      right = f_("Expand", {right, f_.join({last_dims(left, depth, ""), ones})});
    }
    const Value matrices =
        f_("MatMul", {as_matrices(left, rows, depth), as_matrices(right, depth, columns)});
    const Value shape = f_.join(
        {f_.dims(matrices, 0, -2), last_dims(left, rows, depth), last_dims(right, columns, "")});
    return {f_.reshape(matrices, shape), "." + kept};
  }

 private:
  // The distinct letters that `others` has, or that it lacks.
  static std::string letters(const std::string& labels, const std::string& others, bool has) {
    std::string found;
    for (const char label : labels) {
      if (label != '.' && (others.find(label) != std::string::npos) == has &&
          found.find(label) == std::string::npos)
        found += label;
    }
    return found;
  }

  // Weights with no axis of size one need no Expand, and so stay constant for MatMul to pack.
  bool may_broadcast(Value x) const {
    const Tensor weights = f_.known(x);
    return !weights.defined() || std::ranges::count(weights.shape(), 1) > 0;
  }

  // Reorders the axes. Those of the ellipsis go first, where they broadcast.
  Value arranged(const Term& term, const std::string& order) const {
    return Relabel::of(f_, term.value, term.labels, "." + order);
  }

  // The sizes of the axes `labels`, given that x's axes end with `labels` and then `after`.
  Value last_dims(Value x, const std::string& labels, const std::string& after) const {
    if (labels.empty()) return f_.ints({});
    return f_.dims(x, -std::ssize(labels + after), after.empty() ? max_rank : -std::ssize(after));
  }

  Value as_matrices(Value x, const std::string& rows, const std::string& columns) const {
    if (rows.size() == 1 && columns.size() == 1) return x;
    return f_.reshape(x, f_.join({f_.dims(x, 0, -std::ssize(rows + columns)),
                                  f_("ReduceProd", {last_dims(x, rows, columns)}),
                                  f_("ReduceProd", {last_dims(x, columns, "")})}));
  }

  FunctionBuilder& f_;
};

}  // namespace detail

struct Einsum {
  static constexpr auto schema =
      tenon::schema("Einsum", opsets(12, newest_opset), input("Inputs", "T", Arg::variadic),
                    output("Output", "T"), constraint("T", numeric_types),
                    required_attribute<std::string_view>("equation"), Trait::widens);
  static constexpr auto built_for =
      kernel_types(native_float_types | index_types | types<std::uint32_t, std::uint64_t>);

  static void expand(FunctionBuilder& f) {
    const detail::Equation equation{f.attribute<std::string_view>("equation")};
    if (std::ssize(equation.inputs) != f.input_count())
      fail("the equation has ", equation.inputs.size(), " terms, but the node has ",
           f.input_count(), " inputs");
    const detail::Contraction contraction{f};
    detail::Contraction::Term result{f.input(0), equation.inputs[0]};
    for (Index i = 1; i < f.input_count(); ++i) {
      throw_if_cancelled();
      std::string needed = equation.output;
      for (Index later = i + 1; later < f.input_count(); ++later) needed += equation.inputs[later];
      result = contraction.product(result, {f.input(i), equation.inputs[i]}, needed);
    }
    result = contraction.reduced(result, equation.output);
    f.output(0, Relabel::of(f, result.value, result.labels, equation.output));
  }

  static Workload workload() {
    return {{Shape{8, 128, 64}, Shape{8, 128, 64}},
            {{"equation", "bid,bjd->bij"}},
            2.0 * 8 * 128 * 128 * 64};
  }
};

}  // namespace tenon::ops::inline TENON_ABI
