// What a kernel's constructor is given.
#pragma once

#include <tenon/core/build.hpp>
#include <tenon/core/options.hpp>
#include <tenon/kernel/node_view.hpp>
#include <tenon/kernel/pointwise.hpp>
#include <tenon/kernel/subgraph.hpp>

namespace tenon {
namespace detail {

// What a constructor tells the session.
struct KernelReport {
  std::string variant;
  std::string unmet;
  std::vector<Index> released_inputs;
  bool knows_sizes = false;  // it saw a shape of several elements, and may rely on that
  std::vector<std::pair<std::string_view, bool>> needs;  // by option key
};

// The subgraphs and epilogue steps inside a node, which have kernels of their own.
struct InnerKernels {
  std::vector<NamedSubgraph> subgraphs{};
  std::vector<PointwiseStep> epilogue{};
};

// What all the kernels of a session are built with.
struct KernelEnvironment {
  ConfigOptions config;
  Cpu cpu;
};

}  // namespace detail

// What a kernel's constructor is given: the node, the session's options, and whatever is known of
// the inputs before any run. The constructor also reports its choices through it.
class KernelInfo : public NodeView {
 public:
  KernelInfo(const Schema& schema, const Attributes& attributes, detail::Slots slots,
             const detail::KernelEnvironment& environment, const detail::InnerKernels& inner,
             detail::KernelReport& report)
      : NodeView{schema, attributes, slots},
        environment_{&environment},
        inner_{&inner},
        report_{&report} {}

  // The session's final options.
  const ConfigOptions& config() const { return environment_->config; }
  // The processor that the session targets, for `compute::resolve`.
  const Cpu& cpu() const { return environment_->cpu; }

  // The input's shape, if it is the same in every run.
  std::optional<Shape> fixed_shape(Index i) const {
    if (!has_input(i) || slots().inputs()[i].shape == nullptr) return std::nullopt;
    report_->knows_sizes |= slots().inputs()[i].size != 1;
    return *slots().inputs()[i].shape;
  }

  // The input's values, if they are the same in every run. An overridable initializer's are not.
  // They are valid during the constructor.
  template <class T>
  OptionalIn<T> constant(Index i) const {
    if (!has_input(i) || !slots().inputs()[i].has_values()) return std::nullopt;
    report_->knows_sizes |= slots().inputs()[i].size != 1;
    return In<Any>{slots().inputs()[i]}.as<T>();
  }

  // Says that the kernel has made its own copy of a constant input, as by packing it. The session
  // may then free the original, and `run` may find its `data()` null.
  void release(Index i) const {
    std::vector<Index>& released = report_->released_inputs;
    if (has_input(i) && std::find(released.begin(), released.end(), i) == released.end())
      released.push_back(i);
  }

  // A graph attribute, ready to run. It lives as long as the kernel.
  const Subgraph& subgraph(std::string_view name) const {
    for (const detail::NamedSubgraph& entry : inner_->subgraphs) {
      if (entry.name == name) return *entry.subgraph;
    }
    fail("attribute ", Quoted{name}, " must be a graph, and needs a session to run");
  }

  // The pointwise nodes that were fused into this one, in order. They live as long as the kernel.
  std::span<const PointwiseStep> epilogue() const { return inner_->epilogue; }

  // Says whether this node needs the code that `flag` guards. If none of a compiled model's nodes
  // does, its header pins the flag to false, and that code is not linked.
  void report_need(const Option<bool>& flag, bool is_needed) const {
    report_->needs.emplace_back(flag.key, is_needed);
  }

  // Adds a word or two to the variant that `inspect` shows for the node.
  void report_variant(std::string_view variant) const {
    append_item(report_->variant, variant, " ");
  }

  // Says why the kernel did not do as an option asks.
  void report_unmet(const OptionInfo& option, std::string_view reason) const {
    append_item(report_->unmet, text(option.key, "=", config().as_text(option), ": ", reason),
                "; ");
  }

 private:
  const detail::KernelEnvironment* environment_;
  const detail::InnerKernels* inner_;
  detail::KernelReport* report_;
};

}  // namespace tenon
