#pragma once

#include <tenon/providers/opencl/kernels.hpp>
#include <tenon/providers/opencl/kernels/attention.hpp>
#include <tenon/providers/opencl/kernels/conv.hpp>
#include <tenon/providers/opencl/kernels/elementwise.hpp>
#include <tenon/providers/opencl/kernels/linear.hpp>
#include <tenon/providers/opencl/kernels/movement.hpp>
#include <tenon/providers/opencl/kernels/norm.hpp>
#include <tenon/providers/opencl/kernels/pool.hpp>
#include <tenon/providers/opencl/kernels/reduce.hpp>
#include <tenon/providers/opencl/kernels/softmax.hpp>

namespace tenon::opencl::detail::inline TENON_MODE {

TENON_DEFINE KernelTable::Entries built_in_kernels() {
  return kernels<Attention, Convolutions, Elementwise, Linear, Movements, Norms, Pools, Reductions,
                 Softmaxes>();
}

}  // namespace tenon::opencl::detail::inline TENON_MODE
