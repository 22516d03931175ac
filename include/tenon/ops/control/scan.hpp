#pragma once

#include <tenon/ops/control/iteration.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

class Scanner {
 public:
  Scanner(const KernelInfo& info, Index inputs, std::string_view directions)
      : body_{&info.subgraph("body")}, scanned_{info.attribute<Index>("num_scan_inputs")} {
    if (scanned_ < 1 || scanned_ > inputs || inputs - scanned_ > info.output_count())
      fail("attribute 'num_scan_inputs' must be from ",
           std::max<Index>(inputs - info.output_count(), 1), " to ", inputs, ", found ", scanned_);
    states_ = inputs - scanned_;
    expect_ports(*body_, inputs, info.output_count());
    input_axes_ = list(info, "scan_input_axes", scanned_);
    input_reversed_ = list(info, directions, scanned_);
    output_axes_ = list(info, "scan_output_axes", info.output_count() - states_);
    output_reversed_ = list(info, "scan_output_directions", info.output_count() - states_);
  }

  Index states() const { return states_; }
  const Subgraph& body() const { return *body_; }

  void operator()(RunContext& context, std::span<const Tensor> inputs,
                  FunctionRef<Tensor&(Index)> output) const {
    const auto axis = [&](Index i) {
      return checked_axis(input_axes_[i], inputs[states_ + i].shape().rank());
    };
    const Index turns = inputs[states_].shape()[axis(0)];
    for (Index i = 1; i < scanned_; ++i) {
      if (inputs[states_ + i].shape()[axis(i)] != turns)
        fail("scan input ", i, " must have ", turns, " steps like the first, found ",
             inputs[states_ + i]);
    }
    std::vector<Tensor> fed(inputs.size());
    std::vector<Tensor> next(inputs.size());
    for (Index i = 0; i < states_; ++i) fed[i] = inputs[i];
    std::vector<Pile> piles;
    for (Index i = states_; i < body_->output_count(); ++i) piles.emplace_back(body_->output(i));
    if (turns == 0) {
      for (Index i = 0; i < scanned_; ++i)
        fed[states_ + i] = zero_slice(inputs[states_ + i], axis(i));
      learn_shapes(context, fed, piles);
    }
    for (Index turn = 0; turn < turns; ++turn) {
      context.throw_if_cancelled();
      for (Index i = 0; i < scanned_; ++i)
        copy_part(inputs[states_ + i], axis(i), input_reversed_[i] != 0 ? turns - 1 - turn : turn,
                  1, false, fed[states_ + i]);
      body_->run(context, fed, [&](Index i, const Tensor& value) {
        if (i >= states_) return piles[i - states_].add(value);
        carry(value, fed[i].type(), next[i]);
      });
      std::swap(fed, next);
    }
    for (Index i = 0; i < states_; ++i) carry(fed[i], body_->output(i).type, output(i));
    for (Index i = 0; i < std::ssize(piles); ++i)
      piles[i].stack(output_axes_[i], output_reversed_[i] != 0, output(states_ + i));
  }

 private:
  static Tensor zero_slice(const Tensor& whole, Index axis) {
    Shape shape{whole.shape().dims(0, axis)};
    shape.append(whole.shape().dims(axis + 1, whole.shape().rank()));
    Tensor slice{whole.type(), shape};
    fill_elements(slice.type(), nullptr, slice.mutable_data(), slice.size());
    return slice;
  }

  // Runs the body once on zeros, for its output shapes. If that fails, the declared ones are used.
  void learn_shapes(RunContext& context, std::span<const Tensor> fed, std::span<Pile> piles) const {
    try {
      body_->run(context, fed, [&](Index i, const Tensor& value) {
        if (i >= states_) piles[i - states_].expect_like(value);
      });
    } catch (const Error&) {
      context.throw_if_cancelled();
    }
  }

  static std::vector<Index> list(const NodeView& node, std::string_view name, Index size) {
    const auto given = node.lenient().attribute<Ints>(name);
    if (given.empty()) return std::vector<Index>(size);
    if (std::ssize(given) != size)
      fail("attribute ", Quoted{name}, " must be ", size, " numbers, found ", given);
    return {given.begin(), given.end()};
  }

  const Subgraph* body_;
  Index scanned_;
  Index states_ = 0;
  std::vector<Index> input_axes_;
  std::vector<Index> input_reversed_;
  std::vector<Index> output_axes_;
  std::vector<Index> output_reversed_;
};

template <Index Skipped>
DataType scan_body_input(DataTypes inputs, Index position) {
  return position + Skipped < std::ssize(inputs) ? inputs[position + Skipped] : DataType{};
}

template <Index Skipped, class... Parts>
consteval auto scan_schema(OpsetRange opsets, const Parts&... parts) {
  constexpr Arg any_values = Arg::variadic | Arg::heterogeneous;
  return schema("Scan", opsets, parts..., input("initial_state_and_scan_inputs", "V", any_values),
                output("final_state_and_scan_outputs", "V", any_values | Arg::late),
                constraint("V", tensor_types).from_graph("body"),
                required_attribute<Graph>("body").fed(scan_body_input<Skipped>),
                required_attribute<Index>("num_scan_inputs"));
}

}  // namespace detail

// Every value has a batch axis first. Past an item's own length, its scan outputs are zero.
struct Scan8 {
  static constexpr auto schema = detail::scan_schema<1>(
      opsets(8, 8), input<Index>("sequence_lens", Arg::optional), attribute<Ints>("directions"));

  static void shape(ShapeContext& node) {
    const Shape& last = node.shape(node.input_count() - 1);
    expect_least_rank("a scan input", last, 2);
    if (node.has_input(0)) expect_shape("sequence_lens", node.shape(0), {last[0]});
    for (Index i = 1; i < node.input_count(); ++i) {
      if (node.shape(i).rank() == 0 || node.shape(i)[0] != last[0])
        fail("input ", i, " must have a batch of ", last[0], ", found shape ", node.shape(i));
    }
  }

  static Workload workload() { return {{{}, Shape{1, 100, 512}}, {{"num_scan_inputs", 1}}}; }

  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info) : scan_{info, info.input_count() - 1, "directions"} {}

    void run(RunContext& context, OptionalIn<Index> lengths, Variadic<In<Any>> inputs,
             Variadic<LateOut<Any>> outputs) const {
      const Shape& last = inputs[inputs.size() - 1].shape();
      std::vector<Tensor> item(inputs.size());
      std::vector<std::vector<Tensor>> results(outputs.size());
      check_memory(last[0], outputs.size() * Index{sizeof(Tensor)});
      for (Index b = 0; b < last[0]; ++b) {
        context.throw_if_cancelled();
        const Index length = lengths ? (*lengths)[b] : last[1];
        if (length < 0 || length > last[1])
          fail("sequence_lens must be from 0 to ", last[1], ", found ", length);
        for (Index i = 0; i < inputs.size(); ++i) {
          detail::copy_part(inputs[i].borrow(), 0, b, 1, false, item[i]);
          if (i < scan_.states()) continue;
          if (item[i].shape().rank() == 0 || item[i].shape()[0] != last[1])
            fail("the scan inputs must all have ", last[1], " steps, found shape ",
                 inputs[i].shape());
          item[i] = with_length(item[i], length);
        }
        scan_(context, item, [&](Index i) -> Tensor& { return results[i].emplace_back(); });
        for (Index i = scan_.states(); i < outputs.size(); ++i)
          results[i][b] = with_length(results[i][b], last[1]);
      }
      for (Index i = 0; i < outputs.size(); ++i) {
        if (results[i].empty()) {
          Subgraph::Port port = scan_.body().output(i);
          if (i >= scan_.states()) port.shape = detail::with_axis_inserted(port.shape, 0, last[1]);
          detail::Pile{port}.stack(0, false, outputs[i].tensor());
        } else {
          detail::join_parts(results[i], 0, true, outputs[i].tensor());
        }
      }
    }

   private:
    // Truncates or zero-pads the first axis to `length`.
    static Tensor with_length(const Tensor& steps, Index length) {
      Shape shape = steps.shape();
      shape[0] = length;
      Tensor result{steps.type(), shape};
      detail::fill_elements(steps.type(), nullptr, result.mutable_data(), result.size());
      copy_elements(steps.type(), steps.data(), result.mutable_data(),
                    std::min(steps.size(), result.size()));
      return result;
    }

    detail::Scanner scan_;
  };
};

struct Scan9 {
  static constexpr auto schema = detail::scan_schema<0>(
      opsets(9, newest_opset), attribute<Ints>("scan_input_axes"),
      attribute<Ints>("scan_input_directions"), attribute<Ints>("scan_output_axes"),
      attribute<Ints>("scan_output_directions"));
  static constexpr auto shape = no_shapes;

  static Workload workload() { return {{Shape{100, 512}}, {{"num_scan_inputs", 1}}}; }

  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info)
        : scan_{info, info.input_count(), "scan_input_directions"} {}

    void run(RunContext& context, Variadic<In<Any>> inputs, Variadic<LateOut<Any>> outputs) const {
      std::vector<Tensor> values;
      for (const In<Any> input : inputs) values.push_back(input.borrow());
      scan_(context, values, [&](Index i) -> Tensor& { return outputs[i].tensor(); });
    }

   private:
    detail::Scanner scan_;
  };
};

using Scan = OperatorList<Scan8, Scan9>;

}  // namespace tenon::ops::inline TENON_ABI
