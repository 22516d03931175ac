#include <silu_engine.hpp>
#include <tenon/testing/kernel_tester.hpp>

int main() try {
  using tenon::Tensor;
  tenon::testing::KernelTester{SiluEngine::table(), "Silu", 1, "example"}
      .attributes({{"alpha", 2.0F}})
      .input(Tensor::of<float>({3}, {-1, 0, 2}))
      .within({.absolute = 1e-6})
      .expect(Tensor::of<float>({3}, {-0.1192029F, 0, 1.9640276F}));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
