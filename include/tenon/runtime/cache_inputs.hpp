// Finds the inputs that hold a language model's state from one step to the next.
#pragma once

#include <tenon/plan/kernel_graph.hpp>
#include <tenon/runtime/signature.hpp>

namespace tenon::detail {

// For each output, the cache input that it feeds in the next step, or -1. Exporters name such a
// pair "present..." and "past...". Under any other names, the output must append to the input.
inline std::vector<Index> find_cache_inputs(const Signature& signature, const KernelGraph& graph) {
  constexpr std::string_view present = "present";
  std::vector<Index> inputs(signature.outputs.size(), -1);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const auto extended = std::find(graph.inputs.begin(), graph.inputs.end(),
                                    graph.values[graph.outputs[i]].appends_to);
    if (extended != graph.inputs.end()) inputs[i] = extended - graph.inputs.begin();
    const std::string& name = signature.outputs[i].name;
    const std::size_t at = name.find(present);
    if (at == std::string::npos) continue;
    for (const char* past : {"past", "past_key_values"}) {
      const auto found =
          signature.input_positions.find(std::string{name}.replace(at, present.size(), past));
      if (found != signature.input_positions.end()) inputs[i] = found->second;
    }
  }
  return inputs;
}

// The state before any token, filled with zeros. The batch axis is the one named `batch_name`, or
// else the first. Every other free axis gets length 0, so the size of a head need not be known.
inline Tensor empty_cache(const ValueInfo& input, std::string_view batch_name, Index batch) {
  if (!input.dimensions || !input.type.is_plain())
    fail("input ", Quoted{input.name}, " needs a declared rank and plain elements to start empty");
  const std::vector<Dimension>& dims = *input.dimensions;
  const auto named = std::find_if(dims.begin(), dims.end(), [&](const Dimension& dim) {
    return !batch_name.empty() && dim.name == batch_name;
  });
  const Index batch_axis = named == dims.end() ? 0 : named - dims.begin();
  Shape shape;
  for (const Dimension& dim : dims)
    shape.push_back(dim.is_fixed() ? dim.size : shape.rank() == batch_axis ? batch : 0);
  Tensor zeros{input.type, shape};
  std::memset(zeros.mutable_data(), 0, zeros.bytes());
  return zeros;
}

}  // namespace tenon::detail
