// Times the compiled classifier against a session, after checking the outputs.
// Usage: against_session MODEL
#include <classifier_engine.hpp>
#include <cstdio>
#include <tenon/core/thread_pool.hpp>
#include <tenon/io/onnx.hpp>
#include <tenon/runtime/session_builder.hpp>

#include "../timing.hpp"
#include "views.hpp"

namespace {

using namespace tenon;

void compare(Graph graph, int threads) {
  // The shape that the model was compiled for, since it decides the size of Winograd's tiles.
  graph.values[graph.inputs.front()].dimensions.emplace(Image::shape.begin(), Image::shape.end());
  const Tensor image = bench::noise(Shape{Ints{Image::shape}});
  const auto pool = std::make_shared<ThreadPool>(threads);
  Binding binding = SessionBuilder<ClassifierEngine>{}.executor(pool).build(graph).bind();
  binding.set_input("image", image).run();

  Classifier model{pool.get()};
  const std::vector<float> pixels = image.to_vector<float>();
  std::vector<float> scores(Scores::length);
  model.run({pixels}, {scores});
  if (scores != binding.output(0).to_vector<float>()) fail("the outputs differ");

  const auto times =
      bench::time_in_turns([&] { binding.run(); }, [&] { model.run({pixels}, {scores}); });
  std::printf("| %d | %.2f | %.2f | %.2f |\n", threads, times.baseline_ms, times.subject_ms,
              times.speed);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  std::puts("| Threads | Session ms | Compiled ms | Speed |\n|--:|--:|--:|--:|");
  for (const int threads : {1, 2}) compare(load_onnx(argv[1]), threads);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
