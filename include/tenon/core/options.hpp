// The options that every engine has.
#pragma once

#include <tenon/core/config_options.hpp>
#include <tenon/core/cpu.hpp>

namespace tenon {

// Values of `options::activations`: whether activation functions favour speed or accuracy.
enum class Activations : std::uint8_t { fast, exact };
// Values of `options::gemm_precision`: the precision of the factors in matrix products.
enum class Precision : std::uint8_t { fp32, bf16 };
// Values of `options::gemm_algorithm`. `fip` is the fast inner product, which trades
// multiplications for additions.
enum class GemmAlgorithm : std::uint8_t { automatic, plain, fip };
// Values of `options::conv_algorithm`: how 3x3 convolutions are computed.
enum class ConvAlgorithm : std::uint8_t { automatic, direct, winograd };
// Values of `options::optimize`. `basic` leaves out layout changes and fusions.
enum class Optimize : std::uint8_t { all, basic, none };

namespace detail {

inline constexpr std::array<std::string_view, 2> activations_names{"fast", "exact"};
inline constexpr std::array<std::string_view, 2> precision_names{"fp32", "bf16"};
inline constexpr std::array<std::string_view, 3> gemm_algorithm_names{"auto", "plain", "fip"};
inline constexpr std::array<std::string_view, 3> conv_algorithm_names{"auto", "direct", "winograd"};
inline constexpr std::array<std::string_view, 3> optimize_names{"all", "basic", "none"};

}  // namespace detail

namespace options {

inline constexpr Option<Activations> activations{
    "math.activations", Activations::fast, detail::activations_names,
    "Accuracy of Sigmoid, Tanh, Erf, Gelu, Softplus and recurrent gates"};

inline constexpr Option<bool> flush_denormals{"math.flush_denormals",
                                              false,
                                              "Treat denormal floats as zero during a run",
                                              {.key = "session.set_denormal_as_zero"}};

inline constexpr Option<Precision> gemm_precision{
    "gemm.precision",
    Precision::fp32,
    detail::precision_names,
    "Precision of the factors in MatMul, Gemm and 1x1 Conv; sums stay float",
    {.key = "mlas.enable_gemm_fastmath_arm64_bfloat16", .off = "fp32", .on = "bf16"}};

inline constexpr Option<GemmAlgorithm> gemm_algorithm{
    "gemm.algorithm", GemmAlgorithm::automatic, detail::gemm_algorithm_names,
    "How products with constant weights are computed; fip trades multiplications for additions"};
inline constexpr Option<ConvAlgorithm> conv_algorithm{
    "conv.algorithm", ConvAlgorithm::automatic, detail::conv_algorithm_names,
    "How 3x3 Conv is computed; winograd multiplies less, but stores larger weights"};

inline constexpr Option<Isa> isa{"cpu.isa", Isa::automatic, tenon::detail::isa_names,
                                 "Instruction set of the vector routines"};

inline constexpr Option<int> intra_op_threads{
    "threads.intra_op", 0, "Threads that share one node's work; 0 is one per usable core"};

inline constexpr Option<int> inter_op_threads{
    "threads.inter_op", 1, "Independent nodes run at once; 0 is as many as threads.intra_op"};

inline constexpr Option<int> spin_us{
    "threads.spin_us",
    200,
    "Microseconds that an idle thread spins before it sleeps",
    {.key = "session.intra_op.allow_spinning", .off = "0", .on = "200"}};

inline constexpr Option<Optimize> optimize{
    "graph.optimize", Optimize::all, detail::optimize_names,
    "Graph passes to run; basic leaves out layout changes and fusions"};

inline constexpr Option<std::string_view> disable_passes{
    "graph.disable_passes",
    "",
    "Names of graph passes to skip, separated by commas",
    {.key = "optimization.disable_specified_optimizers"}};

inline constexpr Option<Bytes> fold_limit{
    "graph.fold_limit_bytes", Bytes{Index{1} << 20},
    "Most that folding one node may add to the size of the constants"};

inline constexpr Option<Bytes> fold_total{"graph.fold_total_bytes", Bytes{Index{256} << 20},
                                          "Most that one pass of folding may add to them in all"};

inline constexpr Option<Bytes> memory_limit{
    "memory.limit_bytes", Bytes{0},
    "Most that a load, a build or a run may take; 0 is three quarters of the usable memory"};

inline constexpr Option<int> nesting_limit{
    "load.nesting_limit", 64,
    "How deep a model's subgraphs and function calls may lie in each other"};

inline constexpr Option<Bytes> function_limit{"load.function_limit_bytes", Bytes{Index{256} << 20},
                                              "Most that a model's own functions may expand to"};

inline constexpr Option<bool> map_weights{
    "load.map_weights", false,
    "Map large external weights in place of reading them; their file must then not change"};

inline constexpr Option<bool> disable_cpu_fallback{
    "session.disable_cpu_ep_fallback", false,
    "Refuse a model that the providers do not wholly take"};

inline constexpr Option<bool> context_enable{
    "ep.context_enable", false, "Keep what providers compile in a file, for later sessions"};

inline constexpr Option<std::string_view> context_file_path{
    "ep.context_file_path", "", "That file; the command line's default is MODEL.ctx"};

// Every option in this namespace.
inline constexpr std::array<const OptionInfo*, 20> built_in{
    &activations,      &flush_denormals,  &gemm_precision,
    &gemm_algorithm,   &conv_algorithm,   &isa,
    &intra_op_threads, &inter_op_threads, &spin_us,
    &optimize,         &disable_passes,   &fold_limit,
    &fold_total,       &memory_limit,     &nesting_limit,
    &function_limit,   &map_weights,      &disable_cpu_fallback,
    &context_enable,   &context_file_path};

}  // namespace options
}  // namespace tenon
