#include "support.hpp"

namespace tenon::tests {
namespace {

constexpr Option<double> ratio{"test.ratio", 0.5, "A user's option"};

ConfigOptions parsed(std::string_view key, std::string_view value) {
  std::vector<const OptionInfo*> known{options::built_in.begin(), options::built_in.end()};
  known.push_back(&ratio);
  return ConfigOptions{}.set_text(key, value, known);
}

template <class T, class Value>
constexpr bool settable =
    requires(ConfigOptions config, Option<T> option, Value value) { config.set(option, value); };

static_assert(settable<Precision, Precision> && settable<int, int> &&
              settable<std::string_view, const char*>);
static_assert(!settable<Precision, Activations> && !settable<Precision, int> &&
              !settable<Precision, const char*>);
static_assert(!settable<bool, int> && !settable<int, double> && !settable<bool, const char*> &&
              !settable<Bytes, int>);

TEST_CASE("options have defaults, and typed values") {
  ConfigOptions config;
  CHECK(config[options::activations] == Activations::fast);
  CHECK(config[ratio] == 0.5);
  config.set(options::activations, Activations::exact)
      .set(ratio, 2.0)
      .set(options::disable_passes, std::string{"a"});
  CHECK(config[options::activations] == Activations::exact);
  CHECK(config[ratio] == 2);
  CHECK(config[options::disable_passes] == "a");
  CHECK_REFUSED(config.set(options::intra_op_threads, -1), "0 or more");
}

TEST_CASE("text sets each kind of option") {
  CHECK(parsed("gemm.precision", "bf16")[options::gemm_precision] == Precision::bf16);
  CHECK(parsed("math.flush_denormals", "1")[options::flush_denormals]);
  CHECK(parsed("threads.intra_op", "3")[options::intra_op_threads] == 3);
  CHECK(parsed("memory.limit_bytes", "3M")[options::memory_limit] == Bytes{3 << 20});
  CHECK(parsed("test.ratio", "1e-2")[ratio] == 0.01);
}

TEST_CASE("ONNX Runtime's keys are accepted") {
  CHECK(parsed("session.set_denormal_as_zero", "1")[options::flush_denormals]);
  CHECK(parsed("mlas.enable_gemm_fastmath_arm64_bfloat16", "1")[options::gemm_precision] ==
        Precision::bf16);
  CHECK(parsed("mlas.enable_gemm_fastmath_arm64_bfloat16", "0")[options::gemm_precision] ==
        Precision::fp32);
  CHECK(parsed("session.intra_op.allow_spinning", "0")[options::spin_us] == 0);
  CHECK(parsed("session.intra_op.allow_spinning", "1")[options::spin_us] ==
        ConfigOptions{}[options::spin_us]);
  CHECK(parsed("optimization.disable_specified_optimizers",
               "fuse_epilogues")[options::disable_passes] == "fuse_epilogues");
}

TEST_CASE("a bad key or value is refused with the nearest good one") {
  CHECK_REFUSED(parsed("gemm.percision", "bf16"), "Did you mean 'gemm.precision'?");
  CHECK_REFUSED(parsed("activations", "exact"), "Did you mean 'math.activations'?");
  CHECK_REFUSED(parsed("gemm.precision", "bf17"), "Did you mean 'bf16'?");
  CHECK_REFUSED(parsed("session.intra_op.allow_spinning", "maybe"), "found 'maybe'");
  CHECK_REFUSED(parsed("threads.intra_op", "2x"), "whole number");
  CHECK_REFUSED(parsed("memory.limit_bytes", "G"), "takes a size");
}

TEST_CASE("cpu.isa refuses a set that the processor lacks") {
  for (const Isa isa : usable_isas()) CHECK(select_cpu(isa).isa == isa);
  CHECK_REFUSED(select_cpu(processor_has(Isa::neon) ? Isa::avx2 : Isa::neon),
                "this processor lacks");
}

}  // namespace
}  // namespace tenon::tests
