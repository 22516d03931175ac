#pragma once

#include <tenon/kernel/kernel_table.hpp>

namespace tenon::tests {

// Changes the model in the first `size` bytes as a structure, so that it stays nearly valid and
// reaches the kernels. Returns its new size.
std::size_t mutate_model(std::span<std::uint8_t> bytes, std::size_t size, unsigned seed,
                         const KernelTable& kernels);

}  // namespace tenon::tests
