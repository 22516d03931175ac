// CUDA's handles, declared as its own headers do, so that tenon builds without them.
#pragma once

struct CUevent_st;
struct CUstream_st;

namespace tenon::cuda {

// The same types as `cudaStream_t` and `CUstream`, and as `cudaEvent_t` and `CUevent`.
using StreamHandle = CUstream_st*;
using EventHandle = CUevent_st*;

}  // namespace tenon::cuda
