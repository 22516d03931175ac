// Whether a product with constant weights uses the fast inner product, as `gemm.algorithm` says.
#pragma once

#include <optional>
#include <tenon/compute/gemm/fip.hpp>
#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI {

// Decides whether a product with constant weights uses the fast inner product.
class FipChoice {
 public:
  FipChoice() = default;
  template <class Pinned>
  FipChoice(const KernelInfo& info, Pinned /*pins*/) : cpu_{info.cpu()} {
    Pinned::template select<options::gemm_algorithm>(info.config(), [&](auto algorithm) {
      is_forced_ = algorithm() == GemmAlgorithm::fip;
      if constexpr (algorithm() != GemmAlgorithm::plain) adopt_ = &compute::Fip::adopt;
    });
  }

  // Whether any processor would use it, since a compiled model's scratch must suit them all.
  bool may_serve(Index depth, Index columns) const {
    return adopt_ != nullptr && (is_forced_ || compute::Fip::pays(depth, columns));
  }

  std::optional<compute::Fip> adopt(const compute::Gemm& gemm, std::byte* packed, Index depth,
                                    Index columns) const {
    if (!may_serve(depth, columns) || !(is_forced_ || cpu_.spare_adders) || gemm.name() != "fp32")
      return {};
    return adopt_(cpu_, packed, depth, columns);
  }

  void report(const KernelInfo& info, bool is_used) const {
    if (is_used) info.report_variant("fip");
    if (!is_used && is_forced_)
      info.report_unmet(options::gemm_algorithm,
                        "it needs AVX-512, and dense, finite, constant float32 weights");
  }

 private:
  Cpu cpu_;
  bool is_forced_ = false;
  decltype(&compute::Fip::adopt) adopt_ = nullptr;
};

}  // namespace tenon::ops::inline TENON_ABI
