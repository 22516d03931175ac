// Independent multiply-adds, which measure the peak rate that kernel benchmarks are compared with.
#pragma once

#include <tenon/core/cpu.hpp>

namespace tenon::compute::inline TENON_ABI::detail {

// Runs `rounds` of them on float vectors, and returns how many operations that was.
double run_multiply_adds(const Cpu& cpu, Index rounds);

}  // namespace tenon::compute::inline TENON_ABI::detail

#ifndef TENON_LINKED_ISAS
#include <tenon/compute/simd/peak.ipp>
#endif
