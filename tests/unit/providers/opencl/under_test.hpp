// The provider, for the tests that it shares with the others.
#pragma once

#include <tenon/providers/opencl/binding.hpp>
#include <tenon/providers/opencl/provider.hpp>

namespace tenon::tests {

namespace under_test = opencl;

// The options of each form of the kernels.
inline std::vector<ProviderOptions> kernel_forms() {
  return {{{"tiles", "local"}}, {{"tiles", "registers"}}};
}

}  // namespace tenon::tests
