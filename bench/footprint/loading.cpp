// The least that a program with an engine and the loader does. Usage: loading MODEL DIMS...
#include <classifier_engine.hpp>
#include <cstdio>
#include <tenon/io/onnx.hpp>
#include <tenon/runtime/session_builder.hpp>

int main(int argc, char** argv) try {
  using namespace tenon;
  if (argc < 2) return 2;
  const Session session = SessionBuilder<ClassifierEngine>{}.build(load_onnx(argv[1]));
  Shape shape;
  for (int i = 2; i < argc; ++i) shape.push_back(std::stol(argv[i]));
  Tensor image{type_of<float>, shape};
  for (float& pixel : image.mutable_view<float>()) pixel = 0.5;
  const auto scores = session.run({{"image", image}})[0].to_vector<float>();
  std::printf("%td\n", std::ranges::max_element(scores) - scores.begin());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
