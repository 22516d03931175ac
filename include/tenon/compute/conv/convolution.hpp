// Direct convolution of channels-last images.
#pragma once

#include <tenon/compute/conv/window_rows.hpp>
#include <tenon/compute/gemm/fip.hpp>
#include <tenon/compute/gemm/gemm.hpp>

namespace tenon::compute::inline TENON_ABI {

namespace detail {

struct DepthwiseWork;

}  // namespace detail

// The size of what `pack_filters` writes.
Index packed_filter_bytes(const Gemm& gemm, const FilterShape& shape);

// An upper bound on `packed_filter_bytes` for any `Gemm`, and so for any instruction set.
Index most_packed_filter_bytes(const FilterShape& shape);

// Packs weights of [filters][channels / groups][taps] for a `Convolution` with the same `gemm`.
void pack_filters(const Threads& threads, const Gemm& gemm, const FilterShape& shape,
                  const float* weights, std::byte* packed);

// The output image of a convolution. With a residual, its pixels must be contiguous.
struct ImageOutput {
  float* data;
  Index pitch = 0;  // the stride between pixels, if greater than the number of channels
};

// The output of `pack_filters`.
struct PackedFilters {
  const std::byte* data;
  const Fip* fip = nullptr;  // set if `Fip::adopt` has taken over `data`
  float* fip_scratch = nullptr;
};

// Direct convolution of a batch of channels-last images, planned for one window.
class Convolution {
 public:
  Convolution() = default;
  Convolution(const Cpu& cpu, const Gemm& gemm, const FilterShape& shape, const Window& window,
              Index batch);
  // For a shape without narrow groups. This constructor does not link the depthwise routines.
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
