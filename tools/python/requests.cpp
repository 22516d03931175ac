// From options to a loaded model, and what can be done with one before it is a session.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <tenon/stock.hpp>
#include <tenon/testing/diff.hpp>

#include "../compat/session_request.hpp"
#include "arrays.hpp"
#include "interruptible.hpp"
#include "sessions.hpp"

namespace tenon::python {
namespace {

using compat::SessionMaker;
using compat::SessionRequest;
using Tensors = std::map<std::string, Tensor>;

std::vector<NamedTensor> listed(const Tensors& tensors) {
  std::vector<NamedTensor> list;
  for (const auto& [name, tensor] : tensors) list.push_back({name, tensor});
  return list;
}

template <class Source>
Graph load(const SessionMaker& maker, const Source& source) {
  const nb::gil_scoped_release released;
  return maker.load(source);
}

nb::dict metadata(const Graph& graph) {
  nb::dict entries;
  for (const auto& [key, value] : graph.metadata) entries[to_text(key)] = to_text(value);
  nb::dict all;
  all["producer_name"] = to_text(graph.about.producer);
  all["graph_name"] = to_text(graph.name);
  all["domain"] = to_text(graph.about.domain);
  all["description"] = to_text(graph.about.description);
  all["graph_description"] = to_text(graph.about.graph_description);
  all["version"] = graph.about.version;
  all["custom_metadata_map"] = entries;
  return all;
}

nb::tuple diff(const SessionMaker& maker, const Graph& graph, const Tensors& inputs,
               const nb::callable& reference, double tolerance) {
  const auto ask = [&](const std::vector<std::string>& wanted) {
    const nb::gil_scoped_acquire held;
    return listed(nb::cast<Tensors>(reference(wanted)));
  };
  std::vector<NamedTensor> given = listed(inputs);
  compat::InputRules{graph}.complete(given);
  const testing::DiffReport report = without_gil(nullptr, [&](const RunOptions& options) {
    return testing::diff(graph, maker.kernels, maker.settings, given, ask,
                         {tolerance, [&] { return options; }});
  });
  constexpr std::array causes{"inherited", "magnified", "own", "random"};
  nb::list differences;
  for (const testing::Difference& one : report.differences) {
    differences.append(nb::make_tuple(to_text(one.value), one.nodes, one.error, one.input_error,
                                      one.own_error, causes.at(static_cast<int>(one.cause))));
  }
  return nb::make_tuple(report.agrees(), differences, report.outputs, testing::describe(report));
}

}  // namespace

void define_requests(nb::module_& module) {
  nb::class_<SessionRequest>{module, "Request"}
      .def(nb::init<>{})
      .def_rw("intra_op_threads", &SessionRequest::intra_op_threads)
      .def_rw("inter_op_threads", &SessionRequest::inter_op_threads)
      .def_rw("is_parallel", &SessionRequest::is_parallel)
      .def_rw("optimization_level", &SessionRequest::optimization_level)
      .def_rw("entries", &SessionRequest::entries)
      .def_rw("providers", &SessionRequest::providers)
      .def_rw("plugins", &SessionRequest::plugins)
      .def_rw("outputs", &SessionRequest::outputs)
      .def_rw("free_dimensions", &SessionRequest::free_dimensions)
      .def_rw("initializers", &SessionRequest::initializers)
      .def_rw("optimized_path", &SessionRequest::optimized_path);
  nb::class_<Graph>{module, "Graph"}
      .def("metadata", metadata)
      .def("input_types", [](const Graph& graph) {
        std::map<std::string, DataType> types;
        for (const ValueId id : graph.inputs) types[graph.values[id].name] = graph.values[id].type;
        return types;
      });
  nb::class_<SessionMaker>{module, "Maker"}
      .def("__init__",
           [](SessionMaker* self, const SessionRequest& request) {
             new (self) SessionMaker{Stock::table(), Stock::providers(), request};
           })
      .def("provider_names",
           [](const SessionMaker& maker) {
             std::vector<std::string> names;
             names.reserve(maker.providers.size());
             for (const ProviderKind& kind : maker.providers) names.emplace_back(kind.name);
             return names;
           })
      .def("load_file", load<std::filesystem::path>)
      .def("load_bytes",
           [](const SessionMaker& maker, const nb::bytes& bytes) {
             return load(maker,
                         std::span{static_cast<const std::byte*>(bytes.data()), bytes.size()});
           })
      .def("diff", diff);
  module.def("own_provider_name",
             [](const std::string& name) { return compat::own_provider_name(name); });
}

}  // namespace tenon::python
