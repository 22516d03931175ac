#include "operators.hpp"

#include <cmath>
#include <map>

namespace xnnpack {
namespace {

using tenon::Ints;
using tenon::no_value;
using tenon::Node;
using tenon::read_attribute;
using Id = Lowering::Id;

constexpr float unlimited = INFINITY;

// XNNPACK keeps one running sum, which would drift.
void require_short_sum(Index terms) { require(terms <= 32768, "sums of at most 32,768 terms"); }

Tensor zeros(Index count) { return Tensor::of({count}, std::vector<float>(count)); }

Shape list_of(const Node& node, std::string_view name, Index size, Index least) {
  const auto given = read_attribute<Ints>(node.attributes, name);
  const auto is_valid = [&](Index value) { return value >= least && value < 1 << 16; };
  require(given.empty() ||
              (std::ssize(given) == size && std::all_of(given.begin(), given.end(), is_valid)),
          "a window of two dimensions");
  return given.empty() ? Shape::filled(size, least) : Shape{given};
}

struct Window {
  Window(const Node& node, const Shape& x, const Shape& taps)
      : kernel{taps},
        strides{list_of(node, "strides", 2, 1)},
        dilations{list_of(node, "dilations", 2, 1)},
        pads{list_of(node, "pads", 4, 0)} {
    require(x.rank() == 4, "images of two dimensions");
    const auto padding = read_attribute<std::string_view>(node.attributes, "auto_pad");
    const bool is_same = padding == "SAME_UPPER" || padding == "SAME_LOWER";
    require(is_same || padding.empty() || padding == "NOTSET" || padding == "VALID",
            "a known auto_pad");
    if (padding == "VALID") pads = Shape::filled(4, 0);
    for (Index i = 0; i < 2; ++i) {
      const Index span = (kernel[i] - 1) * dilations[i] + 1;
      if (is_same) {
        const Index total = std::max<Index>(
            (tenon::divide_up(x[2 + i], strides[i]) - 1) * strides[i] + span - x[2 + i], 0);
        pads[i] = padding == "SAME_UPPER" ? total / 2 : total - total / 2;
        pads[2 + i] = total - pads[i];
      }
      const Index room = x[2 + i] + pads[i] + pads[2 + i] - span;
      require(room >= 0, "a window that fits its image");
      output.push_back(room / strides[i] + 1);
    }
  }

  Index pointers() const { return tenon::checked_multiply(kernel.count(), output.count()); }

  Shape kernel;
  Shape strides;
  Shape dilations;
  Shape pads;  // top, left, bottom, right
  Shape output{};
};

void conv(Lowering& out, const Node& node) {
  const Shape x = out.shape(node.inputs[0]);
  const Shape w = out.shape(node.inputs[1]);
  const auto groups = read_attribute<Index>(node.attributes, "group", 1);
  const Window window{node, x, {w[2], w[3]}};
  const Id bias = node.input(2) != no_value ? node.input(2) : out.add_value(zeros(w[0]));
  require(groups > 0 && w[0] % groups == 0 && x[1] % groups == 0 && x[1] / groups == w[1] &&
              out.shape(bias) == Shape{w[0]} &&
              (!node.has("kernel_shape") || list_of(node, "kernel_shape", 2, 1) == window.kernel),
          "filters that fit the image");
  require_short_sum(w.count(1, 4));
  out.add_step(
      {out.operand(node.inputs[0], Layout::channels_last),
       out.operand(node.inputs[1], Layout::channels_last), out.operand(bias, Layout::plain)},
      node.outputs[0], {x[0], w[0], window.output[0], window.output[1]}, Layout::channels_last,
      [=](xnn_subgraph_t graph, const auto& ids) {
        const auto& [kernel, strides, dilations, pads, output] = window;
        return xnn_define_convolution_2d(graph, pads[0], pads[3], pads[2], pads[1], kernel[0],
                                         kernel[1], strides[0], strides[1], dilations[0],
                                         dilations[1], groups, w[1], w[0] / groups, -unlimited,
                                         unlimited, ids[0], ids[1], ids[2], ids[3], 0);
      },
      window.pointers());
}

void pool(Lowering& out, const Node& node) {
  const Shape x = out.shape(node.inputs[0]);
  const Window window{node, x, list_of(node, "kernel_shape", 2, 1)};
  const bool averages = node.is("AveragePool");
  for (Index i = 0; i < 4; ++i) {
    require(window.pads[i] < window.kernel[i % 2], "windows that meet the image");
    require(window.pads[i] == 0 || !read_attribute(node.attributes, "count_include_pad", false),
            "a mean without the padding");
  }
  require_short_sum(window.kernel.count());
  out.add_step(
      {out.operand(node.inputs[0], Layout::channels_last)}, node.outputs[0],
      {x[0], x[1], window.output[0], window.output[1]}, Layout::channels_last,
      [=](xnn_subgraph_t graph, const auto& ids) {
        const auto& [kernel, strides, dilations, pads, output] = window;
        return averages ? xnn_define_average_pooling_2d(
                              graph, pads[0], pads[3], pads[2], pads[1], kernel[0], kernel[1],
                              strides[0], strides[1], -unlimited, unlimited, ids[0], ids[1], 0)
                        : xnn_define_max_pooling_2d(graph, pads[0], pads[3], pads[2], pads[1],
                                                    kernel[0], kernel[1], strides[0], strides[1], 1,
                                                    1, -unlimited, unlimited, ids[0], ids[1], 0);
      },
      window.pointers());
}

void global_mean(Lowering& out, const Node& node) {
  const int image = out.operand(node.inputs[0], Layout::channels_last);
  const Shape x = out.shape(node.inputs[0]);
  require_short_sum(x.count(2, 4));
  const Id mean = out.add_value();
  out.add_step({image}, mean, {x[0], x[1], 1, 1}, Layout::channels_last,
               [](xnn_subgraph_t graph, const auto& ids) {
                 return xnn_define_global_average_pooling_2d(graph, -unlimited, unlimited, ids[0],
                                                             ids[1], 0);
               });
  out.alias(node.outputs[0], read_attribute(node.attributes, "keepdims", true)
                                 ? mean
                                 : out.reshaped(mean, {x[0], x[1]}));
}

void product(Lowering& out, const Node& node) {
  Shape y = out.shape(node.inputs[0]);
  Tensor weights = out.elements(node.inputs[1]);
  if (!read_attribute(node.attributes, "transB", false)) {
    Tensor moved{weights.type(), {weights.shape()[1], weights.shape()[0]}};
    transpose({1, weights.shape()[0], weights.shape()[1]}, weights.view<float>().data(),
              moved.mutable_view<float>().data());
    weights = moved;
  }
  const Index columns = weights.shape()[0];
  require((node.is("Gemm") ? y.rank() == 2 : y.rank() > 0) && y.back() == weights.shape()[1],
          "matrices that fit");
  require_short_sum(y.back());
  y[y.rank() - 1] = columns;
  const Id bias = node.input(2) != no_value ? out.reshaped(node.input(2), {columns})
                                            : out.add_value(zeros(columns));
  out.add_step(
      {out.operand(node.inputs[0], Layout::plain),
       out.operand(out.add_value(weights), Layout::plain), out.operand(bias, Layout::plain)},
      node.outputs[0], y, Layout::plain, [](xnn_subgraph_t graph, const auto& ids) {
        return xnn_define_fully_connected(graph, -unlimited, unlimited, ids[0], ids[1], ids[2],
                                          ids[3], 0);
      });
}

void combine(Lowering& out, decltype(&xnn_define_add2) define, Id a, Id b, Id result) {
  const Shape y = tenon::broadcast(out.shape(a), out.shape(b));
  const bool meets_image =
      out.layout(a) == Layout::channels_last || out.layout(b) == Layout::channels_last;
  const Layout layout = meets_image && y.rank() == 4 ? Layout::channels_last : Layout::plain;
  const auto operand = [&](Id id) {
    Shape full = Shape::filled(y.rank() - out.shape(id).rank(), 1);
    full.append(out.shape(id).dims());
    return out.operand(out.reshaped(id, full), layout);
  };
  out.add_step({operand(a), operand(b)}, result, y, layout,
               [define](xnn_subgraph_t graph, const auto& ids) {
                 return define(graph, -unlimited, unlimited, ids[0], ids[1], ids[2], 0);
               });
}

template <decltype(&xnn_define_add2) Function>
void binary(Lowering& out, const Node& node) {
  combine(out, Function, node.inputs[0], node.inputs[1], node.outputs[0]);
}

void batch_norm(Lowering& out, const Node& node) {
  const Shape x = out.shape(node.inputs[0]);
  require(x.rank() >= 2, "channels");
  std::array<std::vector<float>, 4> given;
  for (int i = 0; i < 4; ++i) {
    require(out.shape(node.inputs[i + 1]) == Shape{x[1]}, "a number for each channel");
    given[i] = out.elements(node.inputs[i + 1]).to_vector<float>();
  }
  auto& [scale, bias, mean, variance] = given;
  for (Index c = 0; c < x[1]; ++c) {
    scale[c] /= std::sqrt(variance[c] + read_attribute(node.attributes, "epsilon", 1e-5F));
    bias[c] -= mean[c] * scale[c];
  }
  Shape each = Shape::filled(x.rank() - 1, 1);
  each[0] = x[1];
  const Id scaled = out.add_value();
  combine(out, xnn_define_multiply2, node.inputs[0], out.add_value(Tensor::of(each, scale)),
          scaled);
  combine(out, xnn_define_add2, scaled, out.add_value(Tensor::of(each, bias)), node.outputs[0]);
}

template <class Function, class... Numbers>
void map(Lowering& out, const Node& node, Layout layout, Function define, Numbers... numbers) {
  out.add_step({out.operand(node.inputs[0], layout)}, node.outputs[0],
               Shape{out.shape(node.inputs[0])}, layout,
               [=](xnn_subgraph_t graph, const auto& ids) {
                 return define(graph, numbers..., ids[0], ids[1], 0);
               });
}

template <decltype(&xnn_define_sigmoid) Function>
void unary(Lowering& out, const Node& node) {
  map(out, node, out.layout(node.inputs[0]), Function);
}

void clip(Lowering& out, const Node& node) {
  const auto limit = [&](Index input, std::string_view name, float fallback) {
    if (node.input(input) == no_value) return read_attribute(node.attributes, name, fallback);
    require(out.shape(node.input(input)).count() == 1, "single limits");
    return out.elements(node.input(input)).view<float>()[0];
  };
  const float low = limit(1, "min", node.is("Relu") ? 0 : -unlimited);
  const float high = limit(2, "max", unlimited);
  require(low < high, "a range to clip to");
  map(out, node, out.layout(node.inputs[0]), xnn_define_clamp, low, high);
}

void leaky_relu(Lowering& out, const Node& node) {
  map(out, node, out.layout(node.inputs[0]), xnn_define_leaky_relu,
      read_attribute(node.attributes, "alpha", 0.01F));
}

void softmax(Lowering& out, const Node& node) {
  const Shape x = out.shape(node.inputs[0]);
  const bool is_by_axis = (node.opset > 0 ? node.opset : out.graph().opset("")) >= 13;
  const Index axis = tenon::checked_axis(
      read_attribute<Index>(node.attributes, "axis", is_by_axis ? -1 : 1), x.rank());
  const bool is_last = axis == x.rank() - 1;
  require(is_last || (is_by_axis && axis == 1), "a softmax of the last axis or the channels");
  require_short_sum(x[axis]);
  map(out, node, is_last ? Layout::plain : Layout::channels_last, xnn_define_softmax);
}

void flatten(Lowering& out, const Node& node) {
  const Shape x = out.shape(node.inputs[0]);
  auto axis = read_attribute<Index>(node.attributes, "axis", 1);
  if (axis != x.rank()) axis = tenon::checked_axis(axis, x.rank());
  out.alias(node.outputs[0],
            out.reshaped(node.inputs[0], {x.count(0, axis), x.count(axis, x.rank())}));
}

void reshape(Lowering& out, const Node& node) {
  const Shape x = out.shape(node.inputs[0]);
  require(out.shape(node.inputs[1]).rank() == 1, "a list for a shape");
  Shape y{out.elements(node.inputs[1]).to_vector<Index>()};
  Index free_axis = -1;
  for (Index axis = 0; axis < y.rank(); ++axis) {
    if (y[axis] == 0 && axis < x.rank() && !read_attribute(node.attributes, "allowzero", false))
      y[axis] = x[axis];
    if (y[axis] == -1 && free_axis < 0) y[free_axis = axis] = 1;
    require(y[axis] > 0, "tensors with elements");
  }
  if (free_axis >= 0) y[free_axis] = x.count() / y.count();
  out.alias(node.outputs[0], out.reshaped(node.inputs[0], y));
}

using Lower = void (*)(Lowering&, const Node&);

const std::map<std::string_view, Lower>& lowerings() {
  static const std::map<std::string_view, Lower> all{{"Abs", unary<xnn_define_abs>},
                                                     {"Add", binary<xnn_define_add2>},
                                                     {"AveragePool", pool},
                                                     {"BatchNormalization", batch_norm},
                                                     {"Clip", clip},
                                                     {"Conv", conv},
                                                     {"Flatten", flatten},
                                                     {"Gemm", product},
                                                     {"GlobalAveragePool", global_mean},
                                                     {"HardSwish", unary<xnn_define_hardswish>},
                                                     {"LeakyRelu", leaky_relu},
                                                     {"MatMul", product},
                                                     {"MaxPool", pool},
                                                     {"Mul", binary<xnn_define_multiply2>},
                                                     {"Neg", unary<xnn_define_negate>},
                                                     {"ReduceMean", global_mean},
                                                     {"Relu", clip},
                                                     {"Reshape", reshape},
                                                     {"Sigmoid", unary<xnn_define_sigmoid>},
                                                     {"Softmax", softmax},
                                                     {"Sub", binary<xnn_define_subtract>}};
  return all;
}

bool has_usual_form(const tenon::Graph& graph, const Node& node) {
  const auto number = [&]<class T>(std::string_view name, T fallback) {
    return read_attribute(node.attributes, name, fallback);
  };
  const auto second = [&]() -> const Tensor& { return graph.values[node.inputs[1]].initializer; };
  if (node.is("Conv")) return second().shape().rank() == 4;
  if (node.is("MatMul") || node.is("Gemm")) {
    if (second().shape().rank() != 2) return false;
    const Index columns = second().shape()[number("transB", false) ? 0 : 1];
    const Shape bias = node.input(2) == no_value ? Shape{columns}
                                                 : graph.values[node.input(2)].initializer.shape();
    return !number("transA", false) && number("alpha", 1.0F) == 1 && number("beta", 1.0F) == 1 &&
           (bias == Shape{columns} || bias == Shape{1, columns});
  }
  if (node.is("MaxPool") || node.is("AveragePool")) {
    const Ints kernel = number("kernel_shape", Ints{});
    const Ints dilations = number("dilations", Ints{});
    return kernel.size() == 2 && (kernel[0] > 1 || kernel[1] > 1) && !number("ceil_mode", false) &&
           std::count(dilations.begin(), dilations.end(), 1) == std::ssize(dilations);
  }
  if (node.is("ReduceMean")) {
    const Ints listed = number("axes", Ints{});
    std::vector<Index> axes = node.input(1) != no_value ? second().to_vector<Index>()
                                                        : std::vector(listed.begin(), listed.end());
    for (Index& axis : axes) axis += axis < 0 ? 4 : 0;
    return axes == std::vector<Index>{2, 3} || axes == std::vector<Index>{3, 2};
  }
  return !number("training_mode", false) && number("spatial", true);
}

}  // namespace

bool can_lower(const tenon::Graph& graph, const Node& node) {
  // Before opset 7, broadcasting and several operators were different.
  if (!node.domain.empty() || !lowerings().contains(node.op_type) || graph.opset("") < 7)
    return false;
  if (node.outputs.size() != 1 || node.outputs[0] == no_value) return false;
  const bool is_binary = node.is("Add") || node.is("Sub") || node.is("Mul");
  bool has_variable = false;
  for (Index i = 0; i < std::ssize(node.inputs); ++i) {
    if (node.inputs[i] == no_value) continue;
    const tenon::Value& value = graph.values[node.inputs[i]];
    const bool is_list = i == 1 && (node.is("Reshape") || node.is("ReduceMean"));
    if (value.type != (is_list ? tenon::type_of<Index> : tenon::type_of<float>)) return false;
    if (i == 0 || is_binary) {
      has_variable |= !value.is_constant();
    } else if (!value.is_constant() && !node.is("Reshape")) {
      return false;
    }
  }
  return has_variable && has_usual_form(graph, node);
}

Program lower(const tenon::Graph& graph, std::span<const Tensor> inputs) {
  Lowering out{graph, inputs};
  for (const Node& node : graph.nodes) {
    tenon::throw_if_cancelled();
    try {
      lowerings().at(node.op_type)(out, node);
    } catch (const tenon::Error& fault) {
      if (fault.code() != tenon::ErrorCode::invalid_argument) throw;
      throw Unsupported{fault.what()};
    }
  }
  return std::move(out).finish();
}

}  // namespace xnnpack
