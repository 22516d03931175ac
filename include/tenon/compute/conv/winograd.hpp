// 3x3 convolution by Winograd's minimal filtering. Image tiles and filters are transformed, each
// point of a tile takes one matrix product, and the products are transformed back. 2x2 output tiles
// need 2.25 times fewer multiplications, and 4x4 tiles four times fewer.
#pragma once

#include <tenon/compute/conv/convolution.hpp>
#include <tenon/core/buffer.hpp>

namespace tenon::compute::inline TENON_ABI {

namespace detail {

struct WinogradTiles;

}  // namespace detail

// The min and max, over the filters, of each input channel's weight magnitude relative to the
// filter's mean. `least` is scaled by how far a window may fall below its tile's peak.
struct ChannelShares {
  // The weights are [filters][channels][3][3].
  ChannelShares(const FilterShape& shape, const float* weights);

  std::vector<float> least;
  std::vector<float> greatest;
  // False for filters with many zeros, for which the guard would reject most tiles.
  bool suit_winograd = false;
};

// Winograd's 3x3 convolution of channels-last images, with strides and dilations of one. It owns
// the transformed filters, and plain ones for the tiles that its guard computes directly.
class Winograd {
 public:
  // `side`, of an output tile, is 2 or 4.
  Winograd(const Cpu& cpu, Index side, const FilterShape& shape, const float* weights,
           ChannelShares shares);

  // Offers each point's packed filters to `adopt`, and returns whether it took any. After this
  // call, `scratch_floats` includes room for `Fip`, whatever the result.
  bool use_fip(FunctionRef<std::optional<Fip>(std::byte* packed)> adopt);

  Index scratch_floats(const Window& window, Index batch, int threads) const;

  void operator()(const Threads& threads, const Window& window, Index batch, const float* x,
                  ImageOutput y, const Epilogue& epilogue, float* scratch) const;

 private:
  // The tiles go in blocks, each of which stays in the cache for both transforms and the products.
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
