// The one pipeline, whose stages are listed in pipeline.ipp.
#pragma once

#include <tenon/core/build.hpp>
#include <tenon/graph/pipeline_settings.hpp>

namespace tenon::detail {
inline namespace TENON_MODE {

AnalyzedGraph run_pipeline(Graph graph, const Pipeline& pipeline);

// The same for the graph and each of its subgraphs, as a session would, without constructing
// kernels.
void rehearse_pipeline(Graph graph, const Pipeline& pipeline);

// The names in `graph.disable_passes`, without those of the user's added passes, as a list in the
// same form.
std::string disabled_passes_of(const KernelTable& table, const ConfigOptions& config);

}  // namespace TENON_MODE

}  // namespace tenon::detail

#ifndef TENON_LINKED_ISAS
#include <tenon/graph/pipeline.ipp>
#endif
