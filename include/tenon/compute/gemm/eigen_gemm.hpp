// Matrix products of the types that have no tiles of their own.
#pragma once

#include <tenon/compute/gemm/gemm.hpp>

namespace tenon::compute::inline TENON_ABI {

// c = a * b, with `c` dense. T is double, uint32_t or uint64_t; signed integers use the unsigned
// product, which has the same bits and wraps around.
template <class T>
void eigen_multiply(const Threads& threads, const Matrix<T>& a, const Matrix<T>& b, T* c);

}  // namespace tenon::compute::inline TENON_ABI

#ifndef TENON_LINKED_ISAS
#include <tenon/compute/gemm/eigen_gemm.ipp>
#endif
