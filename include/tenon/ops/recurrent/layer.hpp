// What RNN, GRU and LSTM share: directions, layouts, sequence lengths, and the matrix products.
// Each supplies only the arithmetic of one cell.
#pragma once

#include <functional>
#include <tenon/ops/common/packed_weights.hpp>
#include <tenon/ops/recurrent/gates.hpp>
#include <tenon/ops/recurrent/sizes.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

template <class... Parts>
consteval auto recurrent_schema(std::string_view name, const Parts&... parts) {
  return schema(name, opsets(7, newest_opset), input("X", "T"), input("W", "T"), input("R", "T"),
                input("B", "T", Arg::optional), input<std::int32_t>("sequence_lens", Arg::optional),
                input("initial_h", "T", Arg::optional), output("Y", "T", Arg::optional),
                output("Y_h", "T", Arg::optional), constraint("T", float_types),
                attribute<Floats>("activation_alpha"), attribute<Floats>("activation_beta"),
                attribute<Strings>("activations"), attribute<float>("clip"),
                attribute<std::string_view>("direction"), attribute<Index>("hidden_size"),
                attribute<bool>("layout"), parts...);
}

inline Workload recurrent_workload(Index gates) {
  constexpr Index steps = 100;
  constexpr Index inputs = 80;
  constexpr Index hidden = 256;
  return {{Shape{steps, 1, inputs}, Workload::weights({1, gates * hidden, inputs}),
           Workload::weights({1, gates * hidden, hidden})},
          {{"hidden_size", hidden}},
          2.0 * static_cast<double>(steps * gates * hidden * (inputs + hidden))};
}

class RecurrentLayer {
 public:
  struct Memory {
    Scratch<float> from_inputs;  // X W + Wb, for all steps
    Scratch<float> gates;
    Scratch<float> h;
    Scratch<float> c;
    std::array<Scratch<std::byte>, 3> packed;
  };

  struct Plan {
    RecurrentSizes sizes;
    bool side_by_side;  // each direction has its own thread and scratch
    std::array<Memory, 2> memory{};
  };

  // All the inputs times W, or one step's state times R.
  struct Product {
    static constexpr Index of_inputs = -1;

    Index direction;
    int lane;
    Index step;
    compute::Matrix<float> rows;
    compute::GemmOutput result;
  };
  using Multiply = FunctionRef<void(const Threads&, const Product&)>;

  // Null where omitted, and for weights that were released.
  struct Tensors {
    const float* x;
    const float* w;
    const float* r;
    const float* b;
    const std::int32_t* lengths;
    const float* initial_h;
    float* y;
    float* y_h;
    const float* initial_c = nullptr;
    float* y_c = nullptr;
    const Multiply* multiply = nullptr;  // in place of `w` and `r`, if those are not floats
  };

  // One item of the batch at one time.
  struct Cell {
    Index direction;
    const float* from_input;
    float* gates;  // H R + Rb
    float* h;
    float* c;  // LSTM's cell state, and GRU's r * H
  };

  using CellWork = FunctionRef<void(const Cell&)>;

  // The last `late_gates` gates multiply R by `Cell::c` instead of H, after a first pass over the
  // cells. GRU needs that without `linear_before_reset`.
  template <class Pinned>
  RecurrentLayer(const KernelInfo& info, Pinned /*pins*/, Index gates,
                 std::span<const std::string_view> default_functions, Index late_gates = 0)
      : RecurrentLayer{info, gates, default_functions, late_gates} {
    // Only W may use the fast inner product: R meets few rows at a time, and is cache-bound.
    if (w_.is_packed()) w_.offer_to(info, {info, Pinned{}});
    Pinned::template select<options::activations>(info.config(), [&](auto mode) {
      gate_row_ = compute::resolve<GateRow<mode()>>(info.cpu());
    });
  }

  Plan plan(PlanContext& node) const {
    const RecurrentSizes sizes{node, gates_};
    const Index late = late_gates_ * sizes.hidden;
    node.report_operations(
        2.0 *
        static_cast<double>(
            Shape{sizes.directions, sizes.steps, sizes.batch, sizes.width}.count()) *
        static_cast<double>(sizes.inputs + sizes.hidden));
    // Threads that share a step must synchronise at its end, which only a large step repays.
    const bool is_small = Shape{sizes.batch, sizes.width, sizes.hidden}.count() < Index{1} << 20;
    Plan plan{sizes,
              sizes.directions == 2 && (node.threads() == 2 || (node.threads() > 2 && is_small))};
    for (Memory& memory : std::span{plan.memory}.first(plan.side_by_side ? 2 : 1)) {
      memory = {node.scratch<float>(Shape{sizes.steps, sizes.batch, sizes.width}.count()),
                node.scratch<float>(checked_multiply(sizes.batch, sizes.width)),
                node.scratch<float>(sizes.batch * sizes.hidden),
                node.scratch<float>(sizes.batch * sizes.hidden),
                {}};
      if (node.input_type(1) != type_of<float>) continue;
      memory.packed = {node.scratch<std::byte>(w_.scratch_bytes(
                           sizes.steps * sizes.batch, sizes.inputs, sizes.width, node.threads())),
                       node.scratch<std::byte>(r_.scratch_bytes(sizes.hidden, sizes.width - late)),
                       node.scratch<std::byte>(late_r_.scratch_bytes(sizes.hidden, late))};
    }
    return plan;
  }

 protected:
  // `finish` leaves the new state in the cell. `prepare` is the first pass, if there are late
  // gates.
  void unroll(
      RunContext& context, const Plan& plan, const Tensors& tensors, CellWork finish,
      CellWork prepare = [](const Cell&) {}) const {
    const RecurrentSizes& sizes = plan.sizes;
    for (Index item = 0; item < sizes.batch && tensors.lengths != nullptr; ++item)
      sizes.check_length(tensors.lengths[item]);
    if (tensors.y != nullptr && tensors.lengths != nullptr) {
      std::fill_n(tensors.y, sizes.steps * sizes.state_shape().count(), 0.0F);
    }
    const Threads within = plan.side_by_side ? Threads{} : context.threads();
    context.threads()
        .at_most(plan.side_by_side ? 2 : 1)
        .for_each(sizes.directions, [&](Index direction, int lane) {
          const Memory& memory = plan.memory[lane];
          load_state(sizes, direction, tensors.initial_h, context.scratch(memory.h));
          load_state(sizes, direction, tensors.initial_c, context.scratch(memory.c));
          run_direction(context, within, sizes, memory, tensors, direction, lane, finish, prepare);
          store_state(sizes, direction, tensors, context.scratch(memory.h), tensors.y_h);
          store_state(sizes, direction, tensors, context.scratch(memory.c), tensors.y_c);
        });
  }

  // Applies the direction's activation numbered `which` in place.
  void activate(const Cell& cell, Index which, float* values, Index count) const {
    gate_row_(&functions_[cell.direction * functions_per_direction_ + which], values, count);
  }

  void leave_unclipped(Index which) {
    for (Index i = which; i < std::ssize(functions_); i += functions_per_direction_)
      functions_[i].clip = compute::greatest<float>;
  }

  // Whether each direction has these functions, with no clip.
  bool has_functions(std::initializer_list<GateFunction::Kind> kinds) const {
    for (std::size_t i = 0; i < functions_.size(); ++i) {
      if (functions_[i].kind != kinds.begin()[i % kinds.size()] ||
          functions_[i].clip != compute::greatest<float>)
        return false;
    }
    return true;
  }

  void add(const float* a, const float* b, float* y, Index count) const {
    add_row_(a, 1, b, 1, y, count);
  }
  void subtract(const float* a, Index a_step, const float* b, float* y, Index count) const {
    subtract_row_(a, a_step, b, 1, y, count);
  }
  void multiply_add(const float* a, const float* b, const float* c, float* y, Index count) const {
    multiply_add_row_(a, b, c, y, count);
  }

 private:
  RecurrentLayer(const KernelInfo& info, Index gates,
                 std::span<const std::string_view> default_functions, Index late_gates)
      : direction_{read_direction(info)},
        gates_{gates},
        late_gates_{late_gates},
        functions_per_direction_{std::ssize(default_functions)},
        functions_{
            read_gate_functions(info, default_functions, direction_ == Direction::both ? 2 : 1)},
        w_{compute::Gemm::fp32(info.cpu())},
        r_{w_.gemm()},
        late_r_{w_.gemm()},
        add_row_{compute::resolve<compute::ZipRow<compute::Plus>>(info.cpu())},
        subtract_row_{compute::resolve<compute::ZipRow<std::minus<>>>(info.cpu())},
        multiply_add_row_{compute::resolve<MultiplyAddRow>(info.cpu())} {
    info.report_variant(text(info.cpu().isa, " ", info.config().as_text(options::activations)));
    const bool packed_w = pack(info, 1, w_, 0, gates);
    const bool packed_r = pack(info, 2, r_, 0, gates - late_gates) &&
                          pack(info, 2, late_r_, gates - late_gates, late_gates);
    if (packed_w) info.release(1);
    if (packed_r) info.release(2);
    if (packed_w && packed_r) info.report_variant("packed");
  }

  // Each gate's rows of W or R are a block of columns in the product.
  static compute::Matrix<float> columns(const float* weights, Index first, Index count,
                                        Index depth) {
    return compute::Matrix<float>{offset_or_null(weights, first * depth), count, depth}
        .transposed();
  }

  bool pack(const KernelInfo& info, Index input, PackedWeights& packed, Index first_gate,
            Index count) const {
    if (info.input_type(input) != type_of<float>) return false;
    const OptionalIn<float> weights = info.constant<float>(input);
    if (!weights || weights->shape().rank() != 3 || weights->size() == 0) return false;
    const Shape& shape = weights->shape();
    const Index hidden = shape[1] / gates_;
    packed.pack(columns(weights->data(), first_gate * hidden, count * hidden, shape[2]), shape[0],
                shape[1] * shape[2]);
    return true;
  }

  static Index length_of(const RecurrentSizes& sizes, const Tensors& tensors, Index item) {
    return tensors.lengths == nullptr ? sizes.steps : tensors.lengths[item];
  }

  static void load_state(const RecurrentSizes& sizes, Index direction, const float* initial,
                         float* state) {
    std::fill_n(state, sizes.batch * sizes.hidden, 0.0F);
    for (Index item = 0; item < sizes.batch && initial != nullptr; ++item) {
      std::copy_n(initial + sizes.state_at(direction, item), sizes.hidden,
                  state + item * sizes.hidden);
    }
  }

  // An empty sequence has no last state. ONNX leaves it open; it is zero, as in ONNX Runtime.
  static void store_state(const RecurrentSizes& sizes, Index direction, const Tensors& tensors,
                          const float* state, float* last) {
    for (Index item = 0; item < sizes.batch && last != nullptr; ++item) {
      float* to = last + sizes.state_at(direction, item);
      std::copy_n(state + item * sizes.hidden, sizes.hidden, to);
      if (length_of(sizes, tensors, item) == 0) std::fill_n(to, sizes.hidden, 0.0F);
    }
  }

  // Alternate steps go through R forwards and backwards, to start on the part still in the cache.
  void multiply_state(const Threads& threads, const compute::Matrix<float>& h, const std::byte* r,
                      const compute::GemmOutput& gates, bool backwards) const {
    constexpr Index part = 128;
    const compute::Gemm& gemm = r_.gemm();
    if (threads.count() > 1) return gemm.multiply(threads, h, r, gates);
    const Index parts = divide_up(gates.columns, part);
    for (Index i = 0; i < parts; ++i) {
      const Index column = (backwards ? parts - 1 - i : i) * part;
      gemm.multiply(threads, h, r + gemm.offset_of_column(h.columns, column),
                    {gates.data + column, std::min(part, gates.columns - column), gates.stride,
                     gates.epilogue.from(column, column)});
    }
  }

  void run_direction(RunContext& context, const Threads& threads, const RecurrentSizes& sizes,
                     const Memory& memory, const Tensors& tensors, Index direction, int lane,
                     CellWork finish, CellWork prepare) const {
    const compute::Gemm& gemm = w_.gemm();
    const Index hidden = sizes.hidden;
    const Index width = sizes.width;
    const Index early = width - late_gates_ * hidden;
    const Index first = direction * width;
    const auto packed = [&](const PackedWeights& weights, const compute::Matrix<float>& matrix,
                            int which) {
      return tensors.multiply != nullptr
                 ? nullptr
                 : weights.get(threads, direction, matrix, context.scratch(memory.packed[which]));
    };
    const std::byte* r = packed(r_, columns(tensors.r, first, early, hidden), 1);
    const std::byte* late_r =
        packed(late_r_, columns(tensors.r, first + early, width - early, hidden), 2);
    const auto multiply = [&](Index step, const compute::Matrix<float>& rows,
                              const compute::GemmOutput& result) {
      if (tensors.multiply != nullptr)
        return (*tensors.multiply)(threads, {direction, lane, step, rows, result});
      if (step == Product::of_inputs)
        return w_.multiply(threads, rows, direction, columns(tensors.w, first, width, sizes.inputs),
                           result, context.scratch(memory.packed[0]));
      multiply_state(threads, rows, r, result, step % 2 == 1);
    };
    const auto bias = [&](Index column) {
      return compute::Epilogue{.bias = offset_or_null(tensors.b, 2 * first + column)};
    };
    float* from_inputs = context.scratch(memory.from_inputs);
    float* gates = context.scratch(memory.gates);
    float* h = context.scratch(memory.h);
    float* c = context.scratch(memory.c);

    multiply(Product::of_inputs, {tensors.x, sizes.steps * sizes.batch, sizes.inputs},
             {from_inputs, width, width, bias(0)});
    for (Index step = 0; step < sizes.steps; ++step) {
      const auto for_each_cell = [&](CellWork work, float* y) {
        threads.for_ranges(sizes.batch, 8 * width, [&](Index begin, Index end) {
          for (Index item = begin; item < end; ++item) {
            const Index length = length_of(sizes, tensors, item);
            if (step >= length) continue;
            const Index time =
                direction == 1 || direction_ == Direction::reverse ? length - 1 - step : step;
            work({direction, from_inputs + sizes.x_row(time, item) * width, gates + item * width,
                  h + item * hidden, c + item * hidden});
            if (y != nullptr)
              std::copy_n(h + item * hidden, hidden, y + sizes.y_at(time, direction, item));
          }
        });
      };
      context.throw_if_cancelled();
      multiply(step, {h, sizes.batch, hidden}, {gates, early, width, bias(width)});
      if (early < width) {
        for_each_cell(prepare, nullptr);
        gemm.multiply(threads, compute::Matrix<float>{c, sizes.batch, hidden}, late_r,
                      {gates + early, width - early, width, bias(width + early)});
      }
      for_each_cell(finish, tensors.y);
    }
  }

  Direction direction_;
  Index gates_;
  Index late_gates_;
  Index functions_per_direction_;
  std::vector<GateFunction> functions_;
  PackedWeights w_;
  PackedWeights r_;
  PackedWeights late_r_;
  compute::ZipPointer<float> add_row_;
  compute::ZipPointer<float> subtract_row_;
  compute::RoutinePointer<MultiplyAddRow> multiply_add_row_;
  void (*gate_row_)(const GateFunction*, float*, Index) = nullptr;
};

}  // namespace detail

}  // namespace tenon::ops::inline TENON_ABI
