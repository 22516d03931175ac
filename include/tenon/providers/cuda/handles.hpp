// CUDA's handles, declared as its own headers do, so that tenon builds without them.
#pragma once

struct CUevent_st;
struct CUstream_st;

namespace tenon::cuda {

// The same type as `cudaStream_t` and `CUstream`.
using StreamHandle = CUstream_st*;
// The same type as `cudaEvent_t` and `CUevent`.
using EventHandle = CUevent_st*;

}  // namespace tenon::cuda
