// The right-hand sides of float products: packed once if they are constant, and otherwise per run.
#pragma once

#include <tenon/compute/gemm/gemm.hpp>
#include <tenon/compute/gemm/small_row.hpp>
#include <tenon/kernel/operator.hpp>
#include <tenon/ops/common/fip_choice.hpp>

namespace tenon::ops::inline TENON_ABI {

// Picks the `Gemm` that `gemm.precision` asks for, and reports it. `obstacle` says why the node
// cannot use bf16, if it cannot.
template <class Pinned>
compute::Gemm choose_gemm(const KernelInfo& info, bool constant_weights,
                          std::string_view obstacle = {}) {
  if (obstacle.empty() && !constant_weights && !info.cpu().bf16_products) {
    obstacle = "the weights are not constant, and this processor gains only by storing them";
  }
  compute::Gemm gemm;
  Pinned::template select<options::gemm_precision>(info.config(), [&](auto precision) {
    const bool refused = precision() == Precision::bf16 && !obstacle.empty();
    if (refused) info.report_unmet(options::gemm_precision, obstacle);
    gemm = refused ? compute::Gemm::fp32(info.cpu()) : compute::Gemm::of<precision()>(info.cpu());
  });
  info.report_variant(text(info.cpu().isa, " ", gemm.name()));
  return gemm;
}

// The right-hand side of a float product: one or more matrices of one size, packed once if they are
// constant, and otherwise in each run.
class PackedWeights {
 public:
  PackedWeights() = default;
  explicit PackedWeights(const compute::Gemm& gemm) : gemm_{gemm} {}

  const compute::Gemm& gemm() const { return gemm_; }
  bool is_packed() const { return is_packed_; }

  // Packs `count` matrices like `first`, `distance` elements apart.
  void pack(compute::Matrix<float> first, Index count = 1, Index distance = 0) {
    bytes_each_ = gemm_.packed_bytes(first.rows, first.columns);
    packed_ = Buffer{checked_multiply(count, bytes_each_)};
    for (Index i = 0; i < count && bytes_each_ > 0; ++i, first.data += distance) {
      gemm_.pack({}, first, packed_.data() + i * bytes_each_);
    }
    is_packed_ = true;
    depth_ = first.rows;
    columns_ = first.columns;
  }

  // Lets the fast inner product or `SmallRow` take over the packed matrices. The former rescales
  // them in place, so afterwards only `multiply` can read them.
  void offer_to(const KernelInfo& info, const FipChoice& choice) {
    may_use_fip_ = choice.may_serve(depth_, columns_);
    bool is_used = false;
    for (Index at = 0; may_use_fip_ && at < packed_.size(); at += bytes_each_)
      is_used |= fips_.emplace_back(choice.adopt(gemm_, packed_.data() + at, depth_, columns_))
                     .has_value();
    choice.report(info, is_used);
    if (!is_used && gemm_.name() == "fp32" && compute::SmallRow::takes(depth_, columns_))
      small_row_ = compute::resolve<compute::SmallRow>(info.cpu());
  }

  // For one row of A, multiplying takes less time than packing B. But a row-major B is summed in
  // one accumulator, not in blocks, so for accuracy its depth is limited.
  bool is_better_unpacked(Index rows, const compute::Matrix<float>& b) const {
    constexpr Index longest_sum = 1 << 14;
    return !is_packed_ && rows == 1 && b.rows > 0 && gemm_.name() == "fp32" &&
           (b.row_stride == 1 || (b.column_stride == 1 && b.rows <= longest_sum));
  }

  // The scratch that `multiply` needs.
  Index scratch_bytes(Index rows, Index depth, Index columns, int threads) const {
    return may_use_fip_ ? compute::Fip::scratch_floats(rows, depth, threads) * Index{sizeof(float)}
                        : scratch_bytes(depth, columns);
  }

  // The arguments are as for `get`.
  [[gnu::always_inline]] void multiply(const Threads& threads, const compute::Matrix<float>& a,
                                       Index index, const compute::Matrix<float>& b,
                                       const compute::GemmOutput& c, std::byte* scratch) const {
    if (small_row_ != nullptr && a.rows == 1) {
      small_row_(a.data, depth_,
                 reinterpret_cast<const float*>(packed_.data() + index * bytes_each_), &c);
      return c.epilogue.activate(c.data, 1, c.columns, c.stride);
    }
    if (!fips_.empty() && fips_[index])
      return fips_[index]->multiply(threads, a, c, reinterpret_cast<float*>(scratch));
    gemm_.multiply(threads, a, get(threads, index, b, scratch), c);
  }

  Index scratch_bytes(Index depth, Index columns) const {
    return is_packed_ ? 0 : compute::Gemm::most_packed_bytes(depth, columns);
  }

  // The matrix numbered `index`: packed already, or else `matrix` packed into `scratch` now.
  const std::byte* get(const Threads& threads, Index index, const compute::Matrix<float>& matrix,
                       std::byte* scratch) const {
    if (is_packed_) return packed_.data() + index * bytes_each_;
    gemm_.pack(threads, matrix, scratch);
    return scratch;
  }

 private:
  compute::Gemm gemm_;
  Buffer packed_;
  Index bytes_each_ = 0;
  bool is_packed_ = false;
  bool may_use_fip_ = false;
  Index depth_ = 0;
  Index columns_ = 0;
  std::vector<std::optional<compute::Fip>> fips_;
  compute::RoutinePointer<compute::SmallRow> small_row_ = nullptr;
};

namespace detail {

// Reports the variant of a product that is not float.
inline void report_other_product(const KernelInfo& info, std::string_view variant) {
  info.report_variant(variant);
  if (info.config()[options::gemm_precision] == Precision::bf16) {
    info.report_unmet(options::gemm_precision, "the inputs are not float32");
  }
}

// `data + offset`, where the data of a released input may be null.
template <class T>
const T* offset_or_null(const T* data, Index offset) {
  return data == nullptr ? nullptr : data + offset;
}

}  // namespace detail

}  // namespace tenon::ops::inline TENON_ABI
