// Loads a model and runs it. Inputs take their values from their initializers, or are zeros.
#include <tenon/io/onnx.hpp>
#include <tenon/runtime/session.hpp>

#include "fuzzer.hpp"
#include "model_mutator.hpp"

#ifdef SMALL_ENGINE
#include "small_engine.hpp"
using Kernels = SmallEngine;
#else
#include <tenon/stock.hpp>
using Kernels = tenon::Stock;
#endif

namespace tenon::tests {
namespace {

const KernelTable& kernels() {
  static const KernelTable table = Kernels::table();
  return table;
}

// A change to a model nearly always changes its size, and so tries it with other options.
ConfigOptions options_for(std::size_t size) {
  ConfigOptions config = modest_limits();
  if (size % 4 == 0) config.set(options::optimize, Optimize::none);
  if (size % 5 == 0) config.set(options::conv_algorithm, ConvAlgorithm::winograd);
  if (size % 7 == 0) config.set(options::gemm_precision, Precision::bf16);
  if (size % 11 == 0) config.set(options::intra_op_threads, 2).set(options::inter_op_threads, 2);
  return config.set(options::spin_us, 0);
}

Tensor zeros_for(const ValueInfo& input) {
  const detail::Budget budget{1 << 20};
  Shape shape;
  if (input.dimensions && input.type.is_tensor()) {
    for (const Dimension& dimension : *input.dimensions)
      shape.push_back(dimension.is_fixed() ? dimension.size : 2);
  }
  Tensor zeros{input.type, shape};
  if (zeros.type().is_plain()) std::memset(zeros.mutable_data(), 0, zeros.bytes());
  return zeros;
}

void load_and_run(std::span<const std::byte> bytes) {
  const ConfigOptions config = options_for(bytes.size());
  const RunOptions soon{.deadline =
                            std::chrono::steady_clock::now() + std::chrono::milliseconds{100}};
  const Session session{load_onnx(bytes, {}, config), kernels(), {.config = config}, soon};
  session.nodes();
  std::vector<NamedTensor> inputs;
  for (const ValueInfo& input : session.inputs()) inputs.push_back({input.name, zeros_for(input)});
  // Copying reads every element.
  for (const NamedTensor& output : session.run(inputs, soon)) output.tensor.clone();
}

}  // namespace
}  // namespace tenon::tests

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tenon::tests;
  expect_result_or_error([&] { load_and_run(std::as_bytes(std::span{data, size})); });
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t room, unsigned seed) {
  return tenon::tests::mutate_model({data, room}, size, seed, tenon::tests::kernels());
}
