#include <Net.hpp>
#include <cstdio>
#include <sized.hpp>
#include <tenon/io/onnx.hpp>
#include <tenon/runtime/session_builder.hpp>

int main() try {
  const std::array<float, 3> x{1, -2, 0.5};
  std::array<float, 3> y{};
  Net{}.run({.x = x}, {.y = y});
  std::printf("%f %f %f\n", y[0], y[1], y[2]);

  const auto session = tenon::SessionBuilder<Sized>{}
                           .set("example.swish_gate", "hard")
                           .build(tenon::load_onnx("model.onnx"));
  const std::vector<float> z = session.run({{"x", tenon::view(x)}})[0].to_vector<float>();
  std::printf("%f %f %f\n", z[0], z[1], z[2]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
