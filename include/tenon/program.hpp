// The whole `tenon` command line, on engines of your own. Link tenon::cli.
#pragma once

#include <span>
#include <tenon/kernel/kernel_table.hpp>
#include <tenon/runtime/provider_choice.hpp>
#include <tenon/testing/machine_peak.hpp>
#include <vector>

namespace tenon {
namespace detail {

struct ProgramEngine {
  KernelTable (*table)();
  std::vector<OperatorSource> (*sources)();  // null unless `tenon_add_engine` made the engine
  std::vector<ProviderKind> (*providers)();
  double (*peak_gflops)(Isa);
};

template <class Kernels>
constexpr ProgramEngine program_engine() {
  if constexpr (requires { &Kernels::sources; }) {
    return {&Kernels::table, &Kernels::sources, &providers_of<Kernels>,
            &testing::detail::peak_gflops};
  } else {
    return {&Kernels::table, nullptr, &providers_of<Kernels>, &testing::detail::peak_gflops};
  }
}

int run_program(int argc, char** argv, std::initializer_list<ProgramEngine> engines) noexcept;

}  // namespace detail

// Runs the `tenon` command line on the engine `Kernels`, and returns the exit status. The engines
// in `More` add their operators and providers, but only the first engine's pinned options apply.
template <class Kernels, class... More>
int run_program(int argc, char** argv) noexcept {
  return detail::run_program(
      argc, argv, {detail::program_engine<Kernels>(), detail::program_engine<More>()...});
}

}  // namespace tenon
