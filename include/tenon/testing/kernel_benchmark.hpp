// Microbenchmarks of any kernel, with Google Benchmark:
//
//   const bool registered = tenon::testing::benchmark_kernel<MyOp>();
#pragma once

#include <benchmark/benchmark.h>

#include <tenon/kernel/engine.hpp>
#include <tenon/testing/kernel_tester.hpp>
#include <tenon/testing/machine_peak.hpp>
#include <tenon/testing/workload_node.hpp>

namespace tenon::testing::detail::inline TENON_ABI {

// One kernel, on one instruction set, with at most one option away from its default.
struct KernelCase {
  KernelTable kernels;
  Schema schema;
  Workload workload;
  BoundTypes types;
  ConfigOptions config;

  // Nothing if the node is refused, which the benchmark itself then reports.
  std::string variant(const WorkloadNode& node) const {
    try {
      return Session{node.graph, kernels, {.config = config}}.nodes().at(0).variant;
    } catch (const Error&) {
      return {};
    }
  }

  void operator()(benchmark::State& state) const {
    try {
      measure(state);
    } catch (const std::exception& fault) {
      state.SkipWithError(fault.what());
    }
  }

  void measure(benchmark::State& state) const {
    const WorkloadNode node{schema, workload, types};
    const Session session{node.graph, kernels, {.config = config}};
    Binding binding = session.bind();
    for (const NamedTensor& input : node.fed) binding.set_input(input.name, input.tensor);
    binding.run();
    Index bytes = node.bytes_read;
    for (Index i = 0; i < std::ssize(session.outputs()); ++i) bytes += bytes_in(binding.output(i));
    const bool counts_flops = workload.flops > 0;
    const double peak = counts_flops ? peak_gflops(session.cpu().isa) : peak_gigabytes(bytes);

    const auto start = std::chrono::steady_clock::now();
    for ([[maybe_unused]] const auto iteration : state) binding.run();
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    const double amount = counts_flops ? workload.flops : static_cast<double>(bytes);
    const double rate = amount * static_cast<double>(state.iterations()) / time.count();
    state.counters[counts_flops ? "GFLOP/s" : "GB/s"] = rate;
    state.counters["%peak"] = 100 * rate / peak;
    state.SetLabel(session.nodes()[0].variant);
  }
};

// Each value of each choice or flag but its default, as a key and its text.
inline std::vector<std::pair<const OptionInfo*, std::string_view>> other_values(
    const KernelTable& kernels) {
  constexpr std::array<std::string_view, 2> flag_values{"0", "1"};
  std::vector<std::pair<const OptionInfo*, std::string_view>> values;
  for (const OptionInfo* option : kernels.options()) {
    if (option == &options::isa || option == &options::optimize ||
        option == &options::map_weights || option == &options::disable_cpu_fallback ||
        option == &options::context_enable || kernels.is_pinned(*option))
      continue;
    for (const std::string_view value :
         option->kind == OptionInfo::Kind::flag ? flag_values : option->choices) {
      if (value != ConfigOptions{}.as_text(*option)) values.emplace_back(option, value);
    }
  }
  return values;
}

// Adds a benchmark for each other value of the operator's own options, and of those built-in
// options that change the reported variant.
inline void add_variants(const std::string& name, const KernelCase& base, const WorkloadNode& node,
                         std::span<const OptionInfo* const> own_options) {
  benchmark::RegisterBenchmark(name.c_str(), base);
  const std::string usual = base.variant(node);
  for (const auto& [option, value] : other_values(base.kernels)) {
    KernelCase other = base;
    other.config.set_text(option->key, value, base.kernels.options());
    const bool is_own = std::count(own_options.begin(), own_options.end(), option) > 0;
    if (is_own || other.variant(node) != usual)
      benchmark::RegisterBenchmark(text(name, "/", option->key, "=", value).c_str(), other);
  }
}

// Only floats have vector routines, so other kernels run on the best instruction set alone.
inline void add_benchmarks(const KernelTable& kernels, const tenon::detail::Coverage& coverage,
                           std::span<const OptionInfo* const> own_options, const Workload& workload,
                           std::string_view label) {
  const Schema& schema = coverage.schema;
  for (const BoundTypes& types : kernel_rows(coverage.served)) {
    std::string name = text(schema.domain, schema.domain.empty() ? "" : ".", schema.name, "-",
                            schema.opsets.first, label.empty() ? "" : "/", label);
    bool has_vectors = types.empty();
    for (std::size_t i = 0; i < types.size(); ++i) {
      name += text(i == 0 ? "/" : ",", types[i]);
      has_vectors = has_vectors || (types[i] == type_of<float> && !coverage.served[i].erased);
    }
    KernelCase base{kernels, schema, workload, types, {}};
    base.config.set(options::optimize, Optimize::none).set(options::intra_op_threads, 1);
    const WorkloadNode node{schema, workload, types};
    const std::string best = base.variant(node);
    for (const Isa isa : usable_isas()) {
      base.config.set(options::isa, isa);
      if (has_vectors || isa == select_cpu().isa || base.variant(node) != best)
        add_variants(text(name, "/", isa), base, node, own_options);
    }
  }
}

template <class Op>
Workload workload_of() {
  if constexpr (requires { Op::workload(); }) {
    return Op::workload();
  } else {
    return {};
  }
}

template <class... Items>
bool add_benchmarks(tenon::detail::Flat<Items...> /*list*/, KernelTable (*table)(),
                    const Workload* workload, std::string_view label) {
  try {
    const KernelTable kernels = table();
    // Clang would refuse a fold over so many operators.
    [[maybe_unused]] const int added[]{
        0,
        (add_benchmarks(kernels, tenon::detail::coverage_of<Items>(),
                        tenon::detail::options_of<typename Items::Op>(),
                        workload == nullptr ? workload_of<typename Items::Op>() : *workload, label),
         0)...};
    return true;
  } catch (const std::exception& fault) {
    // This usually runs before `main`, where nothing could catch it.
    benchmark::RegisterBenchmark("invalid workload",
                                 [why = std::string{fault.what()}](benchmark::State& state) {
                                   state.SkipWithError(why.c_str());
                                 });
    return false;
  }
}

}  // namespace tenon::testing::detail::inline TENON_ABI

namespace tenon::testing::inline TENON_ABI {

// Registers a benchmark, on one thread, for each type, instruction set and variant of an operator
// or a list of them. `Kernels` is an engine that holds them.
template <class Op, class Kernels = Engine<Op>>
bool benchmark_kernel() {
  return detail::add_benchmarks(tenon::detail::Flattened<Op>{}, &Kernels::table, nullptr, {});
}

// Registers the same benchmarks on another workload, whose label becomes part of each name.
template <class Op, class Kernels = Engine<Op>>
bool benchmark_kernel(std::string_view label, const Workload& workload) {
  return detail::add_benchmarks(tenon::detail::Flattened<Op>{}, &Kernels::table, &workload, label);
}

}  // namespace tenon::testing::inline TENON_ABI
