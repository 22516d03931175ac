// Makes CUDA C++ of the part of OpenCL C in which device kernels are written.
#pragma once

#include <string_view>

namespace tenon::cuda::detail {

// `__global__` is a macro that spells `global`, so the attribute is named directly.
inline constexpr std::string_view source_prelude = R"cuda(
#undef __global__
#define kernel extern "C" __attribute__((__global__))
#define global
#define local __shared__
#define barrier(fences) __syncthreads()
#define get_local_id(axis) (ulong)threadIdx.x
#define get_local_size(axis) (ulong)blockDim.x
#define get_group_id(axis) (ulong)blockIdx.x
#define get_num_groups(axis) (ulong)gridDim.x
#define get_global_id(axis) (get_group_id(0) * get_local_size(0) + get_local_id(0))
#define get_global_size(axis) (get_num_groups(0) * get_local_size(0))

#define IN(T, x) const T* x, long x##_at
#define OUT(T, x) T* x, long x##_at
#define FAULT int* fault, long fault_code
#define REPORT_FAULT (*fault = (int)fault_code)

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

#define as_float(bits) __uint_as_float(bits)
#define as_uint(number) __float_as_uint(number)
#define as_int(number) (int)__float_as_uint(number)
#define INFINITY as_float(0x7f800000U)
#define NAN as_float(0x7fc00000U)
#define FLT_MAX 0x1.fffffep127f
#define FLT_MIN 0x1p-126f
#define FLT_EPSILON 0x1p-23f
#define M_PI_F 3.14159274f
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)

inline int clamp(int x, int low, int high) { return min(max(x, low), high); }
inline float clamp(float x, float low, float high) { return fmin(fmax(x, low), high); }
inline float mad(float a, float b, float c) { return a * b + c; }
inline float mix(float a, float b, float share) { return a + (b - a) * share; }
inline float step(float edge, float x) { return x < edge ? 0 : 1; }
inline float sign(float x) { return x > 0 ? 1 : x < 0 ? -1 : x == 0 ? x : 0; }

inline int convert_int_sat(float x) { return x >= 0x1p31f ? INT_MAX : x > -0x1p31f ? (int)x : x == x ? INT_MIN : 0; }
inline long convert_long_sat(float x) { return x >= 0x1p63f ? ~0UL >> 1 : x > -0x1p63f ? (long)x : x == x ? 1UL << 63 : 0; }
inline ulong convert_ulong_sat(float x) { return x >= 0x1p64f ? ~0UL : x > 0 ? (ulong)x : 0; }

#if __CUDA_ARCH__ >= 800
inline uint pair_of_bf16(float first, float second) {
  uint pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  return pair;
}

// A warp adds the product of 16 by 16 and 16 by 8. PTX's manual says which lane holds which part.
inline void multiply_bf16(float* sums, const uint* a, uint b_near, uint b_far) {
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b_near), "r"(b_far));
}
#endif
)cuda";

}  // namespace tenon::cuda::detail
