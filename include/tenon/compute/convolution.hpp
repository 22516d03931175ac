// Convolution of channels-last images. Each output pixel is a row of a matrix product that reads
// its window in place, so there is no im2col buffer, only a padded copy where there is padding.
#pragma once

#include <tenon/compute/gemm.hpp>
#include <tenon/compute/window.hpp>
#include <vector>

namespace tenon::compute::inline TENON_ABI {
namespace detail {
struct DepthwiseWork;
}

// Weights arrive as [filters][channels / groups][taps].
struct FilterShape {
  Index filters;
  Index group_channels;
  Index taps;
  Index groups;

  Index channels() const { return group_channels * groups; }
  Index group_filters() const { return filters / groups; }
  bool is_depthwise() const { return groups > 1 && group_channels == 1 && filters == groups; }
};

Index packed_filter_bytes(const Gemm& gemm, const FilterShape& shape);

Index most_packed_filter_bytes(const FilterShape& shape);
void pack_filters(const Threads& threads, const Gemm& gemm, const FilterShape& shape,
                  const float* weights, std::byte* packed);

class Convolution {
 public:
  Convolution() = default;
  Convolution(const Cpu& cpu, const Gemm& gemm, const FilterShape& shape, const Window& window,
              Index batch);

  Index scratch_floats() const { return padded_floats_; }

  void operator()(const Threads& threads, const float* x, const std::byte* packed, float* y,
                  const Epilogue& epilogue, float* scratch) const;

 private:
  void pad(const Threads& threads, const float* x, float* padded) const;
  void locate(const float* image, Index first, std::span<const float*> starts) const;

  Gemm gemm_;
  void (*depthwise_)(const detail::DepthwiseWork*, Index, Index) = nullptr;
  FilterShape shape_{};
  Window window_;
  Index batch_ = 0;
  Index padded_floats_ = 0;
  std::vector<Index> run_offsets_;
  Index run_length_ = 0;
};

}  // namespace tenon::compute::inline TENON_ABI

#ifndef TENON_LINKED_ISAS
#include <tenon/compute/convolution.ipp>
#endif
