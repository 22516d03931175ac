// Direct convolution of channels-last images.
#pragma once

#include <tenon/compute/conv/window_rows.hpp>
#include <tenon/compute/gemm/fip.hpp>
#include <tenon/compute/gemm/gemm.hpp>

namespace tenon::compute::inline TENON_ABI {

namespace detail {

struct DepthwiseWork;

}  // namespace detail

Index packed_filter_bytes(const Gemm& gemm, const FilterShape& shape);

Index most_packed_filter_bytes(const FilterShape& shape);
void pack_filters(const Threads& threads, const Gemm& gemm, const FilterShape& shape,
                  const float* weights, std::byte* packed);

// Where a convolution's pixels go. A residual needs them to be adjacent.
struct ImageOutput {
  float* data;
  Index pitch = 0;  // from one pixel to the next, if that is more than its channels
};

// From `pack_filters`.
struct PackedFilters {
  const std::byte* data;
  const Fip* fip = nullptr;  // if it has adopted them
  float* fip_scratch = nullptr;
};

class Convolution {
 public:
  Convolution() = default;
  Convolution(const Cpu& cpu, const Gemm& gemm, const FilterShape& shape, const Window& window,
              Index batch);
  // For filters whose groups are not narrow. It links less code.
  Convolution(const Gemm& gemm, const FilterShape& shape, const Window& window, Index batch)
      : gemm_{gemm}, shape_{shape}, window_{window}, batch_{batch}, rows_{shape, window, batch} {}

  Index scratch_floats() const { return rows_.has_padding() ? rows_.padded_size() : 0; }

  // The epilogue's `alpha` must be one.
  void operator()(const Threads& threads, const float* x, const PackedFilters& packed,
                  ImageOutput y, const Epilogue& epilogue, float* scratch) const;

 private:
  Gemm gemm_;
  void (*depthwise_)(const detail::DepthwiseWork*, Index, Index) = nullptr;
  FilterShape shape_{};
  Window window_;
  Index batch_ = 0;
  WindowRows rows_;
};

}  // namespace tenon::compute::inline TENON_ABI

#ifndef TENON_LINKED_ISAS
#include <tenon/compute/conv/convolution.ipp>
#endif
