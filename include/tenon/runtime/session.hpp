// Running a model. A session owns all that it needs, and so does a binding made from it.
#pragma once

#include <tenon/core/budget.hpp>
#include <tenon/core/build.hpp>
#include <tenon/graph/graph.hpp>
#include <tenon/graph/unsupported.hpp>
#include <tenon/kernel/kernel_table.hpp>
#include <tenon/runtime/node_info.hpp>
#include <tenon/runtime/session_settings.hpp>
#include <utility>

namespace tenon {
namespace detail {
inline namespace TENON_MODE {
struct SessionState;
}
class BindingState;
struct SessionAccess;
}  // namespace detail

// A run's outputs, in the graph's order. They belong to the caller.
class Outputs {
 public:
  explicit Outputs(std::vector<NamedTensor> values) : values_{std::move(values)} {}

  Index size() const { return std::ssize(values_); }
  auto begin() const { return values_.begin(); }
  auto end() const { return values_.end(); }

  // The output at a position. Throws if there is none.
  template <std::integral Position>
  const Tensor& operator[](Position position) const& {
    if (std::cmp_less(position, 0) || std::cmp_greater_equal(position, size())) {
      fail("there are ", size(), " outputs, so none is number ", position);
    }
    return values_[position].tensor;
  }

  // The output with this name. Throws if there is none.
  const Tensor& operator[](std::string_view name) const& {
    for (const NamedTensor& value : values_) {
      if (value.name == name) return value.tensor;
    }
    fail("the model has no output ", Quoted{name});
  }

  // On a temporary, returns the tensor by value, since a reference would dangle.
  template <class Key>
  Tensor operator[](const Key& key) const&& {
    return (*this)[key];
  }

 private:
  std::vector<NamedTensor> values_;
};

inline namespace TENON_MODE {

// Inputs, outputs and working memory that stay in place from one run to the next. A run with the
// same shapes as the last does not allocate. Use a binding from one thread at a time.
class Binding {
 public:
  Binding(Binding&&) noexcept;
  Binding& operator=(Binding&&) noexcept;
  ~Binding();

  // Sets an input for every later run. A borrowed tensor is read in place, at each run.
  Binding& set_input(std::string_view name, const Tensor& value);

  // Writes the output into the caller's memory, which must have its type and shape.
  Binding& set_output(std::string_view name, const Tensor& target);

  // Makes each run's output the next run's input, without a copy. Setting the input restarts the
  // state. If the input's last reader marks it `Arg::reusable`, the state is updated in place, and
  // so is unspecified after a run that fails.
  Binding& carry(std::string_view output, std::string_view input);

  // Carries each of a language model's caches, and starts them all empty. Call it again to start
  // over.
  Binding& carry_caches(Index batch = 1);

  // How many tokens the carried caches hold. A run that fails or is cancelled adds none.
  Index cache_length() const;

  // Keeps only the first `length` tokens of the caches, in constant time. Throws if some carried
  // state, such as a recurrent layer's, does not grow with each token.
  void rewind(Index length);

  // An independent binding with the same inputs and carried state. It has no outputs yet, and no
  // output buffers. The state is copied only when one of the two runs.
  Binding fork() const;

  // Runs the model on the inputs that have been set. `options` can stop the run.
  void run(const RunOptions& options = {});

  // An output of the last run. The reference is valid until the next run; a copy of the tensor
  // keeps its values beyond that.
  const Tensor& output(std::string_view name) const;
  // An output of the last run, by its position among `Session::outputs`.
  const Tensor& output(Index position) const;

  // The size of the memory that the binding is using for intermediate values and scratch.
  Index arena_bytes() const;

 private:
  friend class Session;
  explicit Binding(std::shared_ptr<const detail::SessionState> session);

  std::shared_ptr<const detail::SessionState> session_;
  std::unique_ptr<detail::BindingState> state_;
};

// A model that is ready to run, usually made by a `SessionBuilder`. Any number of threads may use
// one session at once, and copies share it.
class Session {
 public:
  // Optimises the graph and constructs its kernels. Move the graph in, so that weights can be freed
  // as kernels pack them. `options` can stop the build.
  Session(Graph graph, KernelTable kernels, SessionSettings settings = {},
          const RunOptions& options = {});

  // The inputs that every run must be given.
  const std::vector<ValueInfo>& inputs() const;
  // Inputs that have a default.
  const std::vector<ValueInfo>& overridable_initializers() const;
  // Initializers that cannot be fed.
  const std::vector<ValueInfo>& constant_initializers() const;
  // The model's outputs, in order.
  const std::vector<ValueInfo>& outputs() const;

  // The nodes as they will run, after the graph passes.
  std::vector<NodeInfo> nodes() const;
  // The session's final options, including those that its engine pins.
  const ConfigOptions& config() const;
  // The processor that the kernels were chosen for.
  const Cpu& cpu() const;
  // How many threads share one node's work.
  int threads() const;

  // The memory that a run needs for intermediate values and scratch. It is known only if all shapes
  // are fixed, and there is no subgraph or provider.
  std::optional<Index> arena_bytes() const;

  // Runs the model once, and returns newly allocated outputs. `options` can stop the run.
  Outputs run(std::span<const NamedTensor> inputs, const RunOptions& options = {}) const;
  // Runs the model on inputs written in place, as in `run({{"x", tensor}})`.
  Outputs run(std::initializer_list<NamedTensor> inputs, const RunOptions& options = {}) const {
    return run(std::span{inputs.begin(), inputs.size()}, options);
  }

  // Makes a `Binding`, for repeated runs that reuse their memory or carry state.
  Binding bind() const { return Binding{state_}; }

 private:
  friend struct detail::SessionAccess;

  std::shared_ptr<const detail::SessionState> state_;
};

}  // namespace TENON_MODE
}  // namespace tenon

#ifndef TENON_LINKED_ISAS
#include <tenon/runtime/session.ipp>
#endif
