// Launches a matrix product or a convolution, with the steps that are fused into it.
#pragma once

#include <cmath>
#include <tenon/providers/opencl/kernels/activations.hpp>
#include <tenon/providers/opencl/kernels/panels.hpp>
#include <tenon/providers/opencl/kernels/product_source.hpp>
#include <tenon/providers/opencl/kernels/window.hpp>
#include <tenon/providers/opencl/options.hpp>

namespace tenon::opencl::detail::inline TENON_MODE {

// y = steps(clip(alpha * a b + bias + z, low, high))
struct Product {
  Memory a;
  Memory b;  // packed
  Memory y;
  Index rows;
  Index depth;
  Index columns;
  Index a_step = depth;  // between rows, or between pixels
  Index y_step = columns;
  Walk batch{};
  std::optional<compute::Window> window{};
  bool is_depthwise = false;
  Memory bias{};
  Memory z{};
  float alpha = 1;
  float low = -INFINITY;
  float high = INFINITY;
  std::vector<std::string> steps{};  // expressions of `a`
};

class Multiplier {
 public:
  explicit Multiplier(const KernelInfo& info)
      : is_local_{info.config()[options::tiles] == Tiles::local} {
    info.report_variant(info.config().as_text(options::tiles));
    for (const PointwiseStep& step : info.epilogue()) steps_.push_back(step.expression);
  }

  void launch(Commands& commands, const Product& p) const {
    const Index lanes = is_local_ ? 4 : 16;
    const std::string_view body = p.is_depthwise ? depthwise_source
                                  : is_local_    ? product_in_local_tiles
                                                 : product_in_registers;
    Source source{p.is_depthwise ? "depthwise" : "product",
                  {walk_source, window_source, epilogue_source, body}};
    std::string steps;
    for (const std::string& step : p.steps) steps += text("a = (", step, "); ");
    source.define("LANES", lanes)
        .define("HAS_STEPS", steps.empty() ? 0 : 1)
        .define("WINDOW", p.window ? 1 : 0)
        .define("LONG", p.depth > 8192 ? 1 : 0)
        .define("STEPS_OF_EPILOGUE", steps);
    const Index group = is_local_ && !p.is_depthwise ? 256 : plain_group;
    const Index groups = divide_up(p.rows, is_local_ ? 64 : 48) *
                         divide_up(p.columns, is_local_ ? 64 : 128) * p.batch.count();
    const Sizes sizes{to_int(p.rows),
                      to_int(p.depth),
                      to_int(p.columns),
                      to_int(p.a_step),
                      to_int(p.y_step),
                      p.alpha,
                      p.low,
                      p.high};
    commands.launch(std::move(source),
                    p.is_depthwise ? p.rows * divide_up(p.columns, lanes) : groups * group, group,
                    p.a, p.b, p.bias, p.z, padding(p), p.y, sizes, p.batch.argument(),
                    window_argument(p.window.value_or(compute::Window{})));
  }

  // For a fused operator, whose bias and Z are its third and fourth inputs. Where Z broadcasts, the
  // steps from its addition on take a launch of their own.
  void launch_fused(Commands& commands, Product p, const Shape& sums) const {
    const PlanContext& node = commands.node();
    const Shape& shape = node.output_shape(0);
    const float low = node.attribute("min", -INFINITY);
    const float high = node.attribute("max", INFINITY);
    p.bias = commands.input(2);
    if (!node.has_input(3) ||
        (node.shape(3).count() == shape.count() && sums.count() == shape.count())) {
      p.z = commands.input(3);
      p.low = low;
      p.high = high;
      p.steps = steps(node);
      return launch(commands, p);
    }
    const Strided y{std::exchange(p.y, commands.scratch(sums.count())), shape.strides()};
    launch(commands, p);
    map(commands,
        text("isnan(a + b) ? a + b : fmin(fmax(a + b, ", c_float(low), "), ", c_float(high), ")"),
        shape,
        {broadcast_to(shape, p.y, sums), broadcast_to(shape, commands.input(3), node.shape(3))}, y);
    for (const std::string& step : steps(node)) map(commands, step, shape, {y}, y);
  }

 private:
  struct Sizes {
    cl_int rows, depth, columns, a_step, y_step;
    float alpha, low, high;
  };

  std::vector<std::string> steps(const NodeView& node) const {
    if (!node.has_attribute("activation")) return steps_;
    const std::array<std::string_view, 6> formulas{"a",
                                                   "a < 0.0f ? a * {slope=0.01} : a",
                                                   hard_swish.letters.data(),
                                                   gelu.letters.data(),
                                                   gelu_by_tanh.letters.data(),
                                                   silu.letters.data()};
    std::vector<std::string> all{with_attributes(
        formulas[node.choice("activation",
                             {"", "LeakyRelu", "HardSwish", "Gelu", "GeluTanh", "Silu"})],
        node)};
    all.insert(all.end(), steps_.begin(), steps_.end());
    return all;
  }

  // The run that a tap outside the image reads.
  Memory padding(const Product& p) const {
    if (is_local_ || p.is_depthwise || !p.window) return {};
    return Commands::constant(Weights{Tensor::of({p.depth}, std::vector<float>(p.depth))});
  }

  bool is_local_;
  std::vector<std::string> steps_;
};

inline void report_epilogue(const KernelInfo& info) {
  if (info.has_input(3)) info.report_variant("+add");
  const NodeView node = info.lenient();
  if (node.has_attribute("min") || node.has_attribute("max")) info.report_variant("+clamp");
  if (node.has_attribute("activation"))
    info.report_variant(text("+", node.attribute<std::string_view>("activation")));
  for (const PointwiseStep& step : info.epilogue()) info.report_variant(step.variant);
}

}  // namespace tenon::opencl::detail::inline TENON_MODE
