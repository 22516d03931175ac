// What `tenon_add_c_library` builds on. Clients use ONNX Runtime's own header.
#pragma once

#include <tenon/kernel/kernel_table.hpp>
#include <tenon/runtime/provider_choice.hpp>
#include <vector>

struct OrtApiBase;

namespace tenon::detail {

// A library has one engine: the arguments of every call after the first are ignored.
const OrtApiBase* ort_api_base(KernelTable (*table)(), std::vector<ProviderKind> (*providers)());

}  // namespace tenon::detail
