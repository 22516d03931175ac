// An operator with its types erased: one row of a kernel table.
#pragma once

#include <tenon/kernel/operator.hpp>
#include <tenon/kernel/type_binding.hpp>

namespace tenon {
struct GraphRules;
}

namespace tenon::detail {

// Owns an object of any type, or nothing.
class Erased {
 public:
  Erased() = default;

  template <class T>
  explicit Erased(T* object) : object_{object, {[](void* p) { delete static_cast<T*>(p); }}} {}

  const void* get() const { return object_.get(); }

 private:
  struct Delete {
    void (*destroy)(void*);
    void operator()(void* object) const { destroy(object); }
  };

  std::unique_ptr<void, Delete> object_;
};

struct KernelFunctions {
  Erased (*create)(const KernelInfo&);               // null for a kernel with no state
  Erased (*plan)(const void* kernel, PlanContext&);  // null for a kernel with no plan
  void (*run)(const void* kernel, const void* plan, RunContext&);  // null on a device
  void (*pointwise)(const void* kernel, const float* x, float* y, Index count);
  std::string (*expression)(const NodeView&);
  std::optional<Reach> (*reach)(const void* kernel, const BandContext&) = nullptr;
};

// Which nodes an operator's kernels serve.
struct Coverage {
  Schema schema;
  std::span<const Served> served;  // one per constraint
  bool replaces = false;

  constexpr TypeSet types_at(const Parameter& parameter) const {
    if (parameter.constraint < 0) return TypeSet{}.with(parameter.fixed_type);
    const TypeSet& types = served[parameter.constraint].types;
    return parameter.is(Arg::sequence) ? types.inside(Container::sequence) : types;
  }
};

// Whether some node could be served by both.
constexpr bool overlap(const Coverage& a, const Coverage& b) {
  if (a.schema.name != b.schema.name || a.schema.domain != b.schema.domain) return false;
  if (a.schema.opsets.last < b.schema.opsets.first) return false;
  if (b.schema.opsets.last < a.schema.opsets.first) return false;
  const auto meet = [&](std::span<const Parameter> ours, std::span<const Parameter> theirs) {
    for (std::size_t i = 0; i < std::min(ours.size(), theirs.size()); ++i) {
      const bool omittable = ours[i].is(Arg::optional) && theirs[i].is(Arg::optional);
      if (!omittable && (a.types_at(ours[i]) & b.types_at(theirs[i])).empty()) return false;
    }
    return true;
  };
  return meet(a.schema.inputs, b.schema.inputs) && meet(a.schema.outputs, b.schema.outputs);
}

struct OperatorEntry : Coverage {
  void (*shape)(ShapeContext&);
  std::span<const KernelFunctions> kernels;  // in the order of `select_kernel`
  std::span<const OptionInfo* const> options;
  std::span<const Pattern> patterns;
  bool (*accepts)(const KernelInfo&);  // null if every match of a pattern will do
  StridedView (*view)(const PlanContext&, Index output);  // null unless outputs can be views
  void (*expand)(FunctionBuilder&);  // a function has this, and one empty row of `kernels`
  const GraphRules* rules;           // null unless the operator has some of its own
};

}  // namespace tenon::detail
