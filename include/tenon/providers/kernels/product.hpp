// Launches a matrix product or a convolution, with the steps that are fused into it.
#pragma once

#include <cmath>
#include <tenon/providers/kernels/activations.hpp>
#include <tenon/providers/kernels/options.hpp>
#include <tenon/providers/kernels/panels.hpp>
#include <tenon/providers/kernels/product_source.hpp>
#include <tenon/providers/kernels/vector_source.hpp>
#include <tenon/providers/kernels/window.hpp>

namespace tenon::device::detail::inline TENON_MODE {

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

  Index length() const { return depth * (window ? window->taps() : 1); }
};

class Multiplier {
 public:
  // With `may_round`, the product follows `gemm.precision`.
  explicit Multiplier(const KernelInfo& info, bool may_round = false)
      : is_local_{info.config()[tiles_option] == Tiles::local},
        compute_units_{info.config()[compute_units_option]} {
    info.report_variant(info.config().as_text(tiles_option));
    for (const PointwiseStep& step : info.epilogue()) steps_.push_back(step.expression);
    if (!may_round || info.config()[options::gemm_precision] != Precision::bf16) return;
    rounds_ = info.config()[tensor_cores_option];
    rounds_ ? info.report_variant("bf16")
            : info.report_unmet(options::gemm_precision, "the device has no tensor cores for it");
  }

  void launch(Commands& commands, const Product& p) const {
    const Sizes sizes{to_int(p.rows),
                      to_int(p.depth),
                      to_int(p.columns),
                      to_int(p.a_step),
                      to_int(p.y_step),
                      p.alpha,
                      p.low,
                      p.high};
    const auto with_operands = [&](const auto& call, const auto&... more) {
      call(p.a, p.b, p.bias, p.z, p.y, sizes, p.batch.argument(),
           window_argument(p.window.value_or(compute::Window{})), more...);
    };
    const auto launch_items = [&](const Source& code, Index items, const auto&... more) {
      with_operands([&](const auto&... all) { commands.launch(code, items, plain_group, all...); },
                    more...);
    };
    if (p.is_depthwise && is_local_)
      return launch_items(source("depthwise", p, depthwise_source), p.rows * p.columns);
    if (p.is_depthwise)
      return launch_items(source("depthwise", p, depthwise_in_vectors),
                          p.rows * divide_up(p.columns, 16));
    const Index matrices = p.batch.count();
    if (!is_local_)
      return launch_items(source("product", p, product_in_registers),
                          divide_up(p.rows, 48) * divide_up(p.columns, 128) * matrices * 64,
                          padding(p));

    const auto count_tiles = [rows = p.rows, columns = p.columns, matrices](Index group) {
      const Index side = Index{4} << std::countr_zero(static_cast<unsigned>(group)) / 2;
      return divide_up(rows, side) * divide_up(columns, side) * matrices;
    };
    // Where the tiles are too few to keep the device busy, the depth is shared out too.
    const Index wanted = 2 * compute_units_ / std::max<Index>(count_tiles(256), 1);
    const Index part_length =
        std::max<Index>(round_up(divide_up(p.length(), std::max<Index>(wanted, 1)), 16), 64);
    const Index parts = std::max<Index>(divide_up(p.length(), part_length), 1);
    const Index count = matrices * p.rows * p.columns;
    const Memory partial = parts > 1 ? commands.scratch(parts * count) : Memory{};
    with_operands(
        [&](const auto&... all) {
          commands.launch_groups(
              source("product", p, product_in_local_tiles).define("TENSOR_CORES", rounds_ ? 1 : 0),
              [count_tiles, parts](Index group) { return count_tiles(group) * parts; }, 256,
              all...);
        },
        partial, parts, part_length);
    if (parts > 1)
      launch_items(source("add_parts", p, add_parts_source), count, partial, parts, count);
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
    std::int32_t rows, depth, columns, a_step, y_step;
    float alpha, low, high;
  };

  Source source(std::string_view kernel, const Product& p, std::string_view body) const {
    std::string steps;
    for (const std::string& step : p.steps) steps += text("a = (", step, "); ");
    Source code{kernel,
                {walk_source, window_source, product_source,
                 is_local_ ? "" : vector_epilogue_source, body}};
    code.define("HAS_STEPS", steps.empty() ? 0 : 1)
        .define("WINDOW", p.window ? 1 : 0)
        .define("LONG", p.length() > 8192 ? 1 : 0)
        .define("STEPS_OF_EPILOGUE", steps);
    return code;
  }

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

  // The zeros that a tap outside the image reads.
  static Memory padding(const Product& p) {
    if (!p.window) return {};
    return Commands::constant(Weights{Tensor::of({p.depth}, std::vector<float>(p.depth))});
  }

  bool is_local_;
  Index compute_units_;
  bool rounds_ = false;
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

}  // namespace tenon::device::detail::inline TENON_MODE
