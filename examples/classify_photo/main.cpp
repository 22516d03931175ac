// Names what is in a JPEG or PNG photo, with an ImageNet classifier from get_model.py.
#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#include <stb_image.h>

#include <cstdio>
#include <fstream>
#include <numeric>
#include <photo_engine.hpp>
#include <tenon/io/onnx.hpp>
#include <tenon/runtime/session_builder.hpp>

namespace {

using tenon::Index;

constexpr Index side = 224;

// The photo's central square, as planes of red, green and blue from 0 to 1. Each pixel is the mean
// of those that it covers.
std::vector<float> read_photo(const char* path) {
  int width = 0;
  int height = 0;
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels{
      stbi_load(path, &width, &height, nullptr, 3), stbi_image_free};
  if (pixels == nullptr) tenon::fail(path, ": cannot read the photo: ", stbi_failure_reason());
  const Index square = std::min(width, height);
  const auto covered = [&](Index position, Index length) {
    const Index first = (length - square) / 2 + position * square / side;
    return std::pair{first, first + std::max<Index>(square / side, 1)};
  };
  std::vector<float> planes(3 * side * side);
  for (Index i = 0; i < std::ssize(planes); ++i) {
    const auto [top, bottom] = covered(i / side % side, height);
    const auto [left, right] = covered(i % side, width);
    Index sum = 0;
    for (Index y = top; y < bottom; ++y) {
      for (Index x = left; x < right; ++x)
        sum += pixels.get()[(y * width + x) * 3 + i / (side * side)];
    }
    planes[i] = static_cast<float>(sum) / static_cast<float>(255 * (bottom - top) * (right - left));
  }
  return planes;
}

std::vector<std::string> read_labels(const char* path, std::size_t count) {
  std::ifstream file{path};
  std::vector<std::string> labels;
  for (std::string line; std::getline(file, line);) labels.push_back(line);
  if (labels.size() != count)
    tenon::fail(path, ": expected ", count, " lines, found ", labels.size());
  return labels;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::fputs("usage: classify_photo resnet18.onnx labels.txt PHOTO\n", stderr);
    return 2;
  }
  const std::vector<float> photo = read_photo(argv[3]);
  const tenon::Session session =
      tenon::SessionBuilder<PhotoEngine>{}.build(tenon::load_onnx(argv[1]));
  const std::vector<float> chances =
      session.run({{"photo", tenon::view(photo, {1, 3, side, side})}})[0].to_vector<float>();

  const std::vector<std::string> labels = read_labels(argv[2], chances.size());
  std::vector<std::size_t> order(chances.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](auto a, auto b) { return chances[a] > chances[b]; });
  order.resize(std::min<std::size_t>(order.size(), 3));
  for (const std::size_t i : order)
    std::printf("%5.1f%% %s\n", 100 * chances[i], labels[i].c_str());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
