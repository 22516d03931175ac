#pragma once

#include <tenon/core/cpu.hpp>
#include <tenon/graph/graph.hpp>

namespace tenon::tests {

struct HeadersOnlyRun {
  Tensor output;
  Isa isa;
};

// Runs a graph of Gemm and Relu, whose input is "x", in a unit that links nothing of tenon's.
HeadersOnlyRun run_with_headers_only(const Graph& graph, const Tensor& x);

}  // namespace tenon::tests
