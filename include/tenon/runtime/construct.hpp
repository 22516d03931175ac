// Constructs the kernel of each node, and cuts the result into segments.
#pragma once

#include <tenon/graph/pipeline.hpp>
#include <tenon/plan/kernel_graph.hpp>

namespace tenon::detail::inline TENON_MODE {

// `steps` is the table in which to look up the kernels of epilogue nodes.
std::vector<KernelNode> construct_nodes(AnalyzedGraph& all, const KernelTable& steps,
                                        const Runtime& runtime);

std::unique_ptr<KernelGraph> assemble(Graph graph, std::vector<KernelNode> nodes,
                                      const Runtime& runtime);

// Runs the pipeline, then `construct_nodes` and `assemble`.
std::unique_ptr<const KernelGraph> build_kernel_graph(Graph graph, const Runtime& runtime);

}  // namespace tenon::detail::inline TENON_MODE
