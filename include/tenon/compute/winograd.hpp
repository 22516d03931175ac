// 3x3 convolution by Winograd's minimal filtering. Tiles of the image and the filters are taken to
// a form in which each of a tile's points needs one matrix product, and the products taken back.
// Output tiles of 2x2 need 2.25 times fewer multiplications, and those of 4x4 four times.
#pragma once

#include <tenon/compute/convolution.hpp>
#include <tenon/core/buffer.hpp>

namespace tenon::compute::inline TENON_ABI::detail {
struct WinogradTiles;

// Owns the transformed filters. Images are channels-last, and strides and dilations are one.
class Winograd {
 public:
  // `side`, of an output tile, is 2 or 4. The weights are [filters][channels][3][3].
  Winograd(const Cpu& cpu, Index side, const FilterShape& shape, const float* weights);

  Index scratch_floats(const Window& window, Index batch, int threads) const;

  void operator()(const Threads& threads, const Window& window, Index batch, const float* x,
                  float* y, const Epilogue& epilogue, float* scratch) const;

 private:
  // How the tiles are divided into blocks, each of which goes through all three steps in the cache.
  struct Blocks {
    Index tiles;
    Index length;
    Index count;
    int lanes;  // one, if the threads share each block
  };

  Index points() const { return (side_ + 2) * (side_ + 2); }
  Index tile_floats(Index channels) const;
  Blocks divide(const Window& window, Index batch, int threads) const;
  void transform_filters(const float* weights);

  Gemm gemm_;
  Index side_;
  Index channels_;
  Index filters_;
  Index point_bytes_;
  Buffer packed_;
  void (*transform_input_)(const WinogradTiles*, Index, Index);
  void (*transform_output_)(const WinogradTiles*, Index, Index);
};

}  // namespace tenon::compute::inline TENON_ABI::detail

#ifndef TENON_LINKED_ISAS
#include <tenon/compute/winograd.ipp>
#endif
