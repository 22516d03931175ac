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

  // The type and shape that the model declares for an input or output. A free dimension is given as
  // zero, and an unknown rank as a scalar.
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

  // Receives an output of `run_turn`. `own`, unless it is null, is the output's own tensor, which
  // the callback may swap for any other.
  using Take = FunctionRef<void(Index, const Tensor& value, Tensor* own)>;
  // Like `run`, for one iteration of a loop, without copies. The graph may overwrite an input that
  // no other tensor shares, and then leaves that input undefined.
  virtual void run_turn(RunContext& context, std::span<Tensor> inputs, Take take) const = 0;
};

namespace detail {

struct NamedSubgraph {
  std::string name;
  std::unique_ptr<Subgraph> subgraph;
};

}  // namespace detail
}  // namespace tenon
