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

  template <std::integral Position>
  const Tensor& operator[](Position position) const& {
    if (std::cmp_less(position, 0) || std::cmp_greater_equal(position, size())) {
      fail("there are ", size(), " outputs, so none is number ", position);
    }
    return values_[position].tensor;
  }

  const Tensor& operator[](std::string_view name) const& {
    for (const NamedTensor& value : values_) {
      if (value.name == name) return value.tensor;
    }
    fail("the model has no output ", Quoted{name});
  }

  // A reference into a temporary would dangle.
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

  // A borrowed tensor is read in place, at each run.
  Binding& set_input(std::string_view name, const Tensor& value);

  // Writes the output into the caller's memory, which must have its type and shape.
  Binding& set_output(std::string_view name, const Tensor& target);

  // Makes each run's output the next run's input, without a copy. Setting the input starts afresh.
  // Where the node marks that input `Arg::reusable` and is its last reader, the state is updated in
  // place, and so is unspecified after a run that fails.
  Binding& carry(std::string_view output, std::string_view input);

  // Carries each of a language model's caches, and starts them all empty. Call it again to start
  // over.
  Binding& carry_caches(Index batch = 1);

  // How many tokens the carried caches hold. A run that fails or is cancelled adds none.
  Index cache_length() const;

  // Forgets all but the first `length` tokens, in constant time. It refuses if some carried state,
  // such as a recurrent layer's, does not grow with each token.
  void rewind(Index length);

  // A binding with the same inputs and carried state, which goes on by itself. It has no outputs
  // yet, and no buffers for them. The state is copied only when one of the two runs.
  Binding fork() const;

  void run(const RunOptions& options = {});

  // The reference is good until the next run. A copy of the tensor keeps its values beyond that.
  const Tensor& output(std::string_view name) const;
  const Tensor& output(Index position) const;

  // The most that any run so far has needed for intermediate values and scratch.
  Index arena_bytes() const;

 private:
  friend class Session;
  explicit Binding(std::shared_ptr<const detail::SessionState> session);

  std::shared_ptr<const detail::SessionState> session_;
  std::unique_ptr<detail::BindingState> state_;
};

// Any number of threads may use one session at once. Copies share it.
class Session {
 public:
  // Move the graph in, so that weights can be freed as kernels pack them. `options` can stop the
  // build.
  Session(Graph graph, KernelTable kernels, SessionSettings settings = {},
          const RunOptions& options = {});

  // What every run must be given.
  const std::vector<ValueInfo>& inputs() const;
  // Inputs that have a default.
  const std::vector<ValueInfo>& overridable_initializers() const;
  // Initializers that cannot be fed.
  const std::vector<ValueInfo>& constant_initializers() const;
  const std::vector<ValueInfo>& outputs() const;

  std::vector<NodeInfo> nodes() const;
  const ConfigOptions& config() const;
  const Cpu& cpu() const;
  int threads() const;

  // Known before a run only if the model fixes every shape, and there is no provider.
  std::optional<Index> arena_bytes() const;

  Outputs run(std::span<const NamedTensor> inputs, const RunOptions& options = {}) const;
  Outputs run(std::initializer_list<NamedTensor> inputs, const RunOptions& options = {}) const {
    return run(std::span{inputs.begin(), inputs.size()}, options);
  }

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
