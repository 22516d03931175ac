// Reads four drawn digits with a small convolutional network, on an engine of six operators.
#include <cstdio>
#include <digits_engine.hpp>
#include <tenon/io/onnx.hpp>
#include <tenon/runtime/session_builder.hpp>

namespace {

constexpr int count = 4;
constexpr int side = 8;

// The digits stand side by side.
// clang-format off
constexpr std::array<std::string_view, side> drawing{
    "  ###+     ##+    #####     +#  ",
    " +# +#    #++#+   +++#+    +#+  ",
    "    +#   +#  +#      #+   +#+ + ",
    "    ##   +#   #   +####  +#+ +# ",
    "   ##    +#   #   +##++  ###### ",
    "  ##     +#  +#    +#     +++#+ ",
    " +##+++   #++#+    #+       +#  ",
    " +#####    ##+    +#        +#  ",
};
// clang-format on

std::vector<float> pixels() {
  std::vector<float> values;
  for (std::size_t digit = 0; digit < count; ++digit) {
    for (const std::string_view line : drawing) {
      for (const char ink : line.substr(digit * side, side)) {
        values.push_back(ink == '#' ? 1.0F : ink == '+' ? 0.5F : 0.0F);
      }
    }
  }
  return values;
}

tenon::Tensor classify(const char* model, const std::vector<float>& images) {
  const tenon::Session session =
      tenon::SessionBuilder<DigitsEngine>{}.build(tenon::load_onnx(model));
  const tenon::Outputs outputs = session.run({{"image", tenon::view(images, {count, 1, 8, 8})}});
  return outputs["probabilities"];
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::fputs("usage: digits digits.onnx\n", stderr);
    return 2;
  }
  const std::vector<float> probabilities = classify(argv[1], pixels()).to_vector<float>();
  for (const std::string_view line : drawing) std::puts(std::string{line}.c_str());
  for (auto row = probabilities.begin(); row != probabilities.end(); row += 10) {
    const auto best = std::max_element(row, row + 10);
    std::printf(" %td %3.0f%% ", best - row, 100.0 * *best);
  }
  std::puts("");
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
