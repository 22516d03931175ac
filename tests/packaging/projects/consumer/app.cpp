#include <cstdio>
#include <engine.hpp>
#include <tenon/tenon.hpp>

int main() try {
  const auto session = tenon::SessionBuilder<MyEngine>{}.build(tenon::load_onnx("model.onnx"));
  const auto outputs = session.run({{"x", tenon::Tensor::of<float>({1, 3}, {1, -2, 0.5})}});
  for (const float y : outputs[0].view<float>()) std::printf("%.5f\n", y);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
