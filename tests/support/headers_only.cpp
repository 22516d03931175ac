#include "headers_only.hpp"

#include <tenon/ops/activation/relu.hpp>
#include <tenon/ops/linear/gemm.hpp>
#include <tenon/tenon.hpp>

#ifdef TENON_LINKED_ISAS
#error "this unit must be built from the headers alone"
#endif

namespace tenon::tests {

HeadersOnlyRun run_with_headers_only(const Graph& graph, const Tensor& x) {
  const Session session = SessionBuilder<Engine<ops::Gemm, ops::Relu>::only<float>>{}.build(graph);
  return {session.run({{"x", x}})[0], session.cpu().isa};
}

}  // namespace tenon::tests
