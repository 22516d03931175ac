// 3x3 convolution by Winograd's minimal filtering. Tiles of the image and the filters are taken to
// a form in which each of a tile's points needs one matrix product, and the products taken back.
// Output tiles of 2x2 need 2.25 times fewer multiplications, and those of 4x4 four times.
#pragma once

#include <tenon/compute/conv/convolution.hpp>
#include <tenon/core/buffer.hpp>

namespace tenon::compute::inline TENON_ABI {

namespace detail {

struct WinogradTiles;

}  // namespace detail

// How much each input channel counts for, in the filter that weighs it least and in the one that
// weighs it most. The first is scaled by how far a window may fall below its tile's peak.
struct ChannelShares {
  // The weights are [filters][channels][3][3].
  ChannelShares(const FilterShape& shape, const float* weights);

  std::vector<float> least;
  std::vector<float> greatest;
  // Filters with many zeros ignore so much of a window that most tiles would be computed directly.
  bool suit_winograd = false;
};

// Owns the transformed filters, and plain ones for the tiles that `WinogradGuard` picks out. Images
// are channels-last, and strides and dilations are one.
class Winograd {
 public:
  // `side`, of an output tile, is 2 or 4.
  Winograd(const Cpu& cpu, Index side, const FilterShape& shape, const float* weights,
           ChannelShares shares);

  // Offers each point's packed filters to `adopt`, and returns whether it took any. Scratch then
  // has room for them, whatever it did.
  bool use_fip(FunctionRef<std::optional<Fip>(std::byte* packed)> adopt);

  Index scratch_floats(const Window& window, Index batch, int threads) const;

  void operator()(const Threads& threads, const Window& window, Index batch, const float* x,
                  ImageOutput y, const Epilogue& epilogue, float* scratch) const;

 private:
  // How the tiles are divided into blocks, each of which goes through all three steps in the cache.
  struct Blocks {
    Index tiles;
    Index length;
    Index count;
    int lanes;  // one, if the threads share each block
  };

  static constexpr Index longest_block = 64;

  Index points() const { return (side_ + 2) * (side_ + 2); }
  Index tile_floats(Index channels) const;
  Blocks divide(const Window& window, Index batch, int threads) const;
  void transform_filters(const float* weights);
  void compute_directly(const detail::WinogradTiles& block, Index tile) const;

  Gemm gemm_;
  Index side_;
  Index channels_;
  Index filters_;
  Index point_bytes_;
  Buffer packed_;
  Buffer plain_;
  std::vector<std::optional<Fip>> fips_;  // by point
  ChannelShares shares_;
  void (*guard_)(const detail::WinogradTiles*, Index, const float*, const float*, Index, Index,
                 bool*);
  void (*transform_input_)(const detail::WinogradTiles*, Index, Index);
  void (*transform_output_)(const detail::WinogradTiles*, Index, Index);
};

}  // namespace tenon::compute::inline TENON_ABI

#ifndef TENON_LINKED_ISAS
#include <tenon/compute/conv/winograd.ipp>
#endif
