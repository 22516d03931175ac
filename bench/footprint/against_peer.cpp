// Times a compiled 16-32-32-4 network against onnxruntime, after checking the outputs.
// Usage: against_peer MODEL
#include <onnxruntime_cxx_api.h>

#include <Small.hpp>
#include <cmath>
#include <cstdio>

#include "../timing.hpp"

int main(int argc, char** argv) try {
  using namespace tenon;
  if (argc != 2) return 2;
  std::vector<float> x = bench::noise({1, 16}).to_vector<float>();
  std::array<float, 4> ours{};
  std::array<float, 4> theirs{};

  // The peer's quickest way: one thread, and the caller's memory for the input and the output.
  const Ort::Env environment;
  Ort::SessionOptions settings;
  settings.SetIntraOpNumThreads(1);
  Ort::Session peer{environment, argv[1], settings};
  const auto memory = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
  const auto row = [&](std::span<float> values) {
    const std::array<std::int64_t, 2> shape{1, std::ssize(values)};
    return Ort::Value::CreateTensor(memory, values.data(), values.size(), shape.data(), 2);
  };
  const Ort::Value input = row(x);
  Ort::Value output = row(theirs);
  const std::array<const char*, 2> names{"x", "y"};
  const Ort::RunOptions options;
  Small model;

  constexpr int calls = 1000;
  const auto run_peer = [&] {
    for (int i = 0; i < calls; ++i) peer.Run(options, &names[0], &input, 1, &names[1], &output, 1);
  };
  const auto run_compiled = [&] {
    for (int i = 0; i < calls; ++i) model.run({x}, {ours});
  };
  run_peer();
  run_compiled();
  for (std::size_t i = 0; i < ours.size(); ++i) {
    if (!(std::abs(ours[i] - theirs[i]) < 1e-5)) fail("expected ", theirs[i], ", found ", ours[i]);
  }

  const auto times = bench::time_in_turns(run_peer, run_compiled);
  std::printf("| onnxruntime %s, µs | Compiled, µs | Speed |\n", Ort::GetVersionString().c_str());
  std::printf("|--:|--:|--:|\n| %.2f | %.3f | %.1f |\n", times.baseline_ms * 1000 / calls,
              times.subject_ms * 1000 / calls, times.speed);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
