#pragma once

#include <tenon/core/thread_pool.hpp>
#include <tenon/graph/graph_builder.hpp>
#include <tenon/runtime/session.hpp>
#include <tenon/testing/compare.hpp>
#include <tenon/testing/guarded_tensor.hpp>

namespace tenon::testing::inline TENON_ABI {

// The instruction sets that are built in and that this processor has.
inline std::vector<Isa> usable_isas() {
  std::vector<Isa> usable;
  for (const Isa isa : tenon::detail::isas_best_first) {
    if (is_built(isa) && processor_has(isa)) usable.push_back(isa);
  }
  return usable;
}

// Tests one node in every way that it can run: on each usable instruction set, on one thread and on
// three, with its weights constant and fed, and with its arguments against guard pages. It works
// with any test framework, since a failure is an `Error`.
class KernelTester {
 public:
  // Tests a node of this operator and opset, with the graph passes switched off.
  KernelTester(KernelTable kernels, std::string op_type, Index opset, std::string domain = {})
      : kernels_{std::move(kernels)},
        opset_{opset},
        node_{.op_type = std::move(op_type),
              .inputs = {},
              .outputs = {},
              .domain = std::move(domain)} {
    config_.set(options::optimize, Optimize::none);
  }

  // Adds attributes to the node.
  KernelTester& attributes(const Attributes& more) {
    node_.attributes.insert(node_.attributes.end(), more.begin(), more.end());
    return *this;
  }

  // Adds the next input. An undefined tensor omits it.
  KernelTester& input(const Tensor& value) { return add_input(value, false); }

  // Adds the next input, which is also tried as a constant that a kernel may pack.
  KernelTester& weights(const Tensor& value) { return add_input(value, true); }

  // Sets an option. Setting `options::isa` limits the test to that instruction set.
  template <class T, ValueFor<T> Value>
  KernelTester& set(const Option<T>& option, Value value) {
    config_.set(option, value);
    return *this;
  }

  // Sets the tolerance of `expect`, which is otherwise exact.
  KernelTester& within(Tolerance tolerance) {
    tolerance_ = tolerance;
    return *this;
  }

  // Runs the node in every way, and throws unless it gives these outputs. An undefined tensor omits
  // the output. Results on one thread and on three must agree to the bit.
  void expect(const std::vector<Tensor>& expected) const {
    const bool has_weights = std::any_of(inputs_.begin(), inputs_.end(),
                                         [](const Input& one) { return one.is_weights; });
    const auto pool = std::make_shared<ThreadPool>(3, std::chrono::microseconds{0});
    for (const Isa isa :
         config_.is_set(options::isa) ? std::vector{config_[options::isa]} : usable_isas()) {
      for (const bool constant : {false, true}) {
        if (constant && !has_weights) continue;
        try {
          const std::vector<Tensor> alone = run({isa, constant, nullptr}, expected);
          const std::vector<Tensor> shared = run({isa, constant, pool}, expected);
          for (std::size_t i = 0; i < expected.size(); ++i) {
            if (!expected[i].defined()) continue;
            expect_close(alone[i], expected[i], tolerance_);
            expect_close(shared[i], alone[i]);
          }
        } catch (...) {
          tenon::detail::rethrow_in(
              text(node_.op_type, " on ", isa, constant ? " with constant weights" : ""));
        }
      }
    }
  }

  // `expect` for a node with one output.
  void expect(const Tensor& expected) const { expect(std::vector{expected}); }

  // The message with which the node is refused, at load or in a run. Empty if it is not.
  std::string refusal(std::size_t outputs = 1) const {
    try {
      bind({config_[options::isa], false, nullptr}, std::vector(outputs, Tensor::scalar(false)))
          .run();
    } catch (const Error& error) {
      return error.what();
    }
    return {};
  }

  // The node as a session with constant weights reports it, including its variant.
  NodeInfo describe() const {
    return build({config_[options::isa], true, nullptr}, {Tensor::scalar(false)}).nodes().at(0);
  }

 private:
  struct Input {
    Tensor value;
    bool is_weights;
  };

  struct Way {
    Isa isa;
    bool constant_weights;
    std::shared_ptr<Executor> executor;
  };

  KernelTester& add_input(const Tensor& value, bool is_weights) {
    node_.inputs.push_back(value.defined() ? text("input", inputs_.size()) : "");
    inputs_.push_back({value, is_weights && value.defined()});
    return *this;
  }

  Session build(const Way& way, const std::vector<Tensor>& outputs) const {
    GraphBuilder graph;
    NodeSpec node = node_;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const Tensor& value = inputs_[i].value;
      if (inputs_[i].is_weights && way.constant_weights) {
        graph.initializer(node.inputs[i], guarded_copy(value));
      } else if (value.defined()) {
        graph.input({node.inputs[i], value.type(),
                     std::vector<Dimension>(value.shape().begin(), value.shape().end())});
      }
    }
    for (const Tensor& output : outputs) {
      node.outputs.push_back(output.defined() ? text("output", node.outputs.size()) : "");
      if (output.defined()) graph.output(node.outputs.back());
    }
    graph.opset(node_.domain, opset_).node(std::move(node));
    ConfigOptions config = config_;
    config.set(options::isa, way.isa).set(options::intra_op_threads, way.executor ? 0 : 1);
    return {graph.build(), kernels_, {.config = config, .executor = way.executor}};
  }

  Binding bind(const Way& way, const std::vector<Tensor>& outputs) const {
    Binding binding = build(way, outputs).bind();
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const Input& input = inputs_[i];
      if (input.value.defined() && !(input.is_weights && way.constant_weights))
        binding.set_input(node_.inputs[i], guarded_copy(input.value));
    }
    return binding;
  }

  std::vector<Tensor> run(const Way& way, const std::vector<Tensor>& expected) const {
    Binding binding = bind(way, expected);
    std::vector<Tensor> outputs(expected.size());
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (!expected[i].defined()) continue;
      outputs[i] = guarded_like(expected[i]);
      binding.set_output(text("output", i), outputs[i]);
    }
    binding.run();
    return outputs;
  }

  KernelTable kernels_;
  Index opset_;
  NodeSpec node_;
  std::vector<Input> inputs_;
  ConfigOptions config_;
  Tolerance tolerance_;
};

}  // namespace tenon::testing::inline TENON_ABI
