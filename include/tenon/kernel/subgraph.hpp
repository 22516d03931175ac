#pragma once

#include <memory>
#include <span>
#include <tenon/core/function_ref.hpp>
#include <tenon/core/tensor.hpp>

namespace tenon {

class RunContext;

// A graph attribute as a control-flow kernel sees it, built with its session's options.
class Subgraph {
 public:
  virtual ~Subgraph() = default;

  virtual Index input_count() const = 0;
  virtual Index output_count() const = 0;

  // As the model declares it. A free dimension is zero, and an unknown rank a scalar's.
  struct Port {
    DataType type;
    Shape shape;
  };
  virtual Port input(Index i) const = 0;
  virtual Port output(Index i) const = 0;

  // Runs on the caller's threads, with the outer values that the graph names. `take` is called
  // with each output's position and value, which is valid only during that call.
  virtual void run(RunContext& context, std::span<const Tensor> inputs,
                   FunctionRef<void(Index, const Tensor&)> take) const = 0;

  // The same, but it takes the sequences among the inputs away, and may extend them in place. An
  // output that is a sequence and not borrowed may be kept, and given up to a later call.
  virtual void run_giving_up_sequences(RunContext& context, std::span<Tensor> inputs,
                                       FunctionRef<void(Index, const Tensor&)> take) const = 0;
};

namespace detail {

struct NamedSubgraph {
  std::string name;
  std::unique_ptr<Subgraph> subgraph;
};

}  // namespace detail
}  // namespace tenon
