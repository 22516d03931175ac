// The provider, for the tests that it shares with the others.
#pragma once

#include <tenon/providers/cuda/binding.hpp>
#include <tenon/providers/cuda/provider.hpp>

namespace tenon::tests {

namespace under_test = cuda;

// The options of each form of the kernels.
inline std::vector<ProviderOptions> kernel_forms() { return {ProviderOptions{}}; }

}  // namespace tenon::tests
