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

  // Runs on the caller's threads, with the outer values that the graph names. `take` is called
  // with each output's position and value, which is valid only during that call.
  virtual void run(RunContext& context, std::span<const Tensor> inputs,
                   FunctionRef<void(Index, const Tensor&)> take) const = 0;
};

namespace detail {

struct NamedSubgraph {
  std::string name;
  std::unique_ptr<Subgraph> subgraph;
};

}  // namespace detail
}  // namespace tenon
