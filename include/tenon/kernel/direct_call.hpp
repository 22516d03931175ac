// The untyped half of a typed call: one kernel, planned for one set of shapes.
#pragma once

#include <tenon/kernel/bound_kernel.hpp>
#include <tenon/kernel/kernel_match.hpp>

namespace tenon {

// The attributes, options and threads for `call` or `prepare`.
struct CallSettings {
  Attributes attributes{};
  ConfigOptions config{};
  Executor* executor = nullptr;  // borrowed; null runs on the caller's thread
};

namespace detail {

struct CallArgument {
  Slot slot;
  bool constant = false;
};

class DirectCall {
 public:
  DirectCall(const Schema& schema, void (*shape_rule)(ShapeContext&),
             const KernelFunctions& functions, CallSettings settings, const Cpu& cpu,
             std::span<const CallArgument> arguments, int input_count)
      : schema_{&schema},
        flush_denormals_{settings.config[options::flush_denormals]},
        threads_{settings.executor, flush_denormals_},
        environment_{std::make_unique<KernelEnvironment>(
            KernelEnvironment{std::move(settings.config), cpu})},
        input_count_{input_count},
        slots_(std::max(arguments.size(), input_count + schema.outputs.size())),
        kept_(slots_.size()),
        fixed_(slots_.size()) {
    guarded([&] {
      for (std::size_t i = 0; i < arguments.size(); ++i) keep(i, arguments[i]);
      add_type_attributes(settings.attributes);
      check_attributes(schema, settings.attributes);
      kernel_.emplace(schema, shape_rule, functions, std::move(settings.attributes), slots(),
                      *environment_);
      check_output_shapes();
      plan_ = kernel_->plan(slots(), threads_.count());
      if (plan_.scratch_bytes > 0) scratch_ = Buffer{plan_.scratch_bytes};
    });
  }

  const KernelReport& report() const { return kernel_->report(); }

  // Points the argument at `position` to new memory of the planned shape.
  void rebind(std::size_t position, const CallArgument& argument) {
    Slot& slot = slots_[position];
    if (!slot.present()) return;
    const Slot& given = argument.slot;
    if (*given.shape != *slot.shape) {
      fail(schema_->name, ": argument ", position, " was prepared with shape ", *slot.shape,
           ", found ", *given.shape);
    }
    const Tensor& planned = kept_[position];
    if (fixed_[position] && planned.type().is_plain() && planned.size() > 0 &&
        std::memcmp(planned.data(), given.data, planned.bytes()) != 0) {
      fail(schema_->name, ": argument ", position,
           " decides shapes, so it must keep the values it was prepared with");
    }
    if (argument.constant && given.data != slot.data && !fixed_[position]) {
      fail(schema_->name, ": argument ", position,
           " is not the constant that the call was prepared with");
    }
    slot.data = given.data;
  }

  template <auto Run>
  void run() {
    if (plan_.idle) return;
    refuse_overlaps();
    const DenormalFlush flush{flush_denormals_};
    RunContext context{threads_, slots(), scratch_.data()};
    guarded([&] { Run(kernel_->instance(), plan_.state.get(), context); });
  }

 private:
  template <class Work>
  void guarded(const Work& work) const {
    try {
      work();
    } catch (...) {
      rethrow_in(std::string{schema_->name});
    }
  }

  Slots slots() const {
    return {slots_.data(), input_count_, static_cast<int>(slots_.size()) - input_count_};
  }

  void refuse_overlaps() const {
    for (Index out = input_count_; out < std::ssize(slots_); ++out) {
      const Slot& output = slots_[out];
      for (Index i = 0; i < out; ++i) {
        const Slot& other = slots_[i];
        if (!output.overlaps(other)) continue;
        const bool may_share = i < input_count_ && out == input_count_ &&
                               other.data == output.data && other.type == output.type &&
                               (schema_->input(i).is(Arg::aliased) ||
                                (schema_->input(i).is(Arg::reusable) && other.size == output.size));
        if (!may_share)
          fail(schema_->name, ": argument ", out, ", an output, overlaps argument ", i);
      }
    }
  }

  void keep(Index position, const CallArgument& argument) {
    const Slot& given = argument.slot;
    if (!given.present()) return;
    fixed_[position] = position < input_count_ && schema_->input(position).is(Arg::decides_shape);
    kept_[position] = fixed_[position] ? given.borrow().clone() : given.borrow();
    slots_[position] = Slot::of(kept_[position]);
    if (!fixed_[position] && !argument.constant) slots_[position].data = nullptr;
  }

  // The outputs' C++ types already say what an attribute such as Cast's `to` would.
  void add_type_attributes(Attributes& attributes) const {
    for (Index i = 0; i < slots().output_count; ++i) {
      const int position = schema_->output(i).constraint;
      const DataType type = slots().outputs()[i].type;
      if (position < 0 || !type.defined()) continue;
      const Constraint& constraint = schema_->constraints[position];
      for (const AttributeSpec& spec : schema_->attributes) {
        if (spec.name != constraint.attribute) continue;
        if (find_attribute(attributes, spec.name) == nullptr) {
          if (spec.type == AttributeType::integer)
            attributes.emplace_back(std::string{spec.name}, type);
        } else if (const DataType named = type_in_attribute(*find_attribute(attributes, spec.name));
                   named.defined() && named != type) {
          fail("attribute ", Quoted{spec.name}, " asks for ", named, ", but the output is ", type);
        }
      }
    }
  }

  void check_output_shapes() const {
    std::vector<Shape> shapes(slots().output_count);
    kernel_->infer_shapes(slots(), shapes);
    for (Index i = 0; i < std::ssize(shapes); ++i) {
      const Slot& slot = slots().outputs()[i];
      if (slot.present())
        expect_shape(text("output ", schema_->output(i).name), *slot.shape, shapes[i]);
    }
  }

  const Schema* schema_;
  bool flush_denormals_;
  Threads threads_;
  std::unique_ptr<KernelEnvironment> environment_;  // a kernel may keep references into it
  int input_count_;
  std::vector<Slot> slots_;
  std::vector<Tensor> kept_;  // each argument's shape, and its values if they decide shapes
  std::vector<bool> fixed_;
  std::optional<BoundKernel> kernel_;
  KernelPlan plan_;
  Buffer scratch_;
};

}  // namespace detail
}  // namespace tenon
