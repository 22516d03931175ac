#include <Awkward.hpp>
#include <Banded.hpp>
#include <Stream.hpp>
#include <Viewing.hpp>
#include <Vision.hpp>
#include <tenon/core/thread_pool.hpp>

#include "allocations.hpp"
#include "models.hpp"

namespace tenon::tests {
namespace {

using Three = std::array<float, 3>;

std::vector<std::byte> weights_of(const std::string& name) {
  const Buffer file = detail::InputFile{text(COMPILED_MODELS, "/", name, ".weights")}.read_all();
  return {file.data(), file.data() + file.size()};
}

TEST_CASE("a compiled model gives a session's bits, and even its first run does not allocate") {
  const Tensor image = noise({2, 3, 17, 15});
  const Tensor expected = stock().build(vision_graph()).run({{"image", image}})[0];
  const std::vector<float> pixels = image.to_vector<float>();
  ThreadPool pool{4, std::chrono::microseconds{0}};
  std::vector<Vision> models;
  models.emplace_back();
  models.emplace_back(&pool);
  models.emplace_back(Weights::from_memory(weights_of("Vision")));
  models.emplace_back(Weights::from_file(COMPILED_MODELS "/Vision.weights"));
  for (Vision& model : models) {
    std::vector<float> scores(10);
    CHECK(allocations_in([&] { model.run({.image = pixels}, {.scores = scores}); }) == 0);
    CHECK(scores == expected.to_vector<float>());
  }
  static_assert(Vision::max_threads == 3 && Vision::arena_bytes > 0);
}

TEST_CASE("a compiled model runs in bands, on as many threads as it is given") {
  const Tensor image = noise({1, 3, 141, 130});
  const Tensor expected = stock().build(banded_graph()).run({{"image", image}})[0];
  const std::vector<float> pixels = image.to_vector<float>();
  ThreadPool pool{3, std::chrono::microseconds{0}};
  for (Executor* executor : std::array<Executor*, 2>{nullptr, &pool}) {
    Banded model{executor};
    std::vector<float> y(10);
    CHECK(allocations_in([&] { model.run({.image = pixels}, {.y = y}); }) == 0);
    CHECK(y == expected.to_vector<float>());
  }
  static_assert(Banded::arena_bytes < 2 * 24 * 141 * 130 * sizeof(float));
}

TEST_CASE("a compiled model reads views where a session does") {
  const Tensor x = noise({3, 4, 6});
  std::vector<float> y(24);
  const std::vector<float> values = x.to_vector<float>();
  Viewing{}.run({.x = values}, {.y = y});
  CHECK(y == stock().build(viewing_graph()).run({{"x", x}})[0].to_vector<float>());
}

TEST_CASE("carried state lasts until it is reset, and an input with a default is optional") {
  Stream stream;
  Three total{};
  const auto step = [&](const Three& x, std::optional<float> decay) {
    for (std::size_t i = 0; i < 3; ++i)
      total[i] = static_cast<float>(std::tanh(double{total[i] * decay.value_or(0.5) + x[i]}));
    const std::array<float, 1> given{decay.value_or(0)};
    Stream::Inputs inputs{.x = x};
    if (decay) inputs.decay = given;
    Three y{};
    CHECK(allocations_in([&] { stream.run(inputs, {.y = y}); }) == 0);
    for (Index i = 0; i < 3; ++i) {
      CHECK(y[i] == doctest::Approx(-total[i]).epsilon(1e-7));
      CHECK(stream.state().total[i] == -y[i]);
    }
  };
  step({1, 2, -1}, {});
  step({0, -1, 0.5}, 2);
  step({0.25, 0, 0}, {});
  stream.reset();
  total = {};
  step({1, 0, 0}, {});
  stream.state().total[1] = total[1] = 0.75;
  step({0, 0, 0}, {});
}

TEST_CASE("names stay text, and an output can be an input, a constant or another output") {
  Awkward model;
  const std::array<float, 2> x{3, 4};
  std::array<Index, 1> position{1};
  std::vector<float> none;
  std::array<float, 1> picked{};
  std::array<float, 1> copy{};
  std::array<float, 2> same{};
  std::array<float, 2> constant{};
  std::array<bool, 2> flags{};
  const auto run = [&] {
    model.run({.x_error = x, .value_class = position, .value_class_2 = none},
              {picked, copy, same, constant, flags, none});
  };
  run();
  CHECK((picked[0] == 4 && copy[0] == 4 && same == x));
  CHECK((std::isnan(constant[0]) && constant[1] == -inf && !flags[0] && flags[1]));
  position[0] = 2;
  CHECK_REFUSED(run(), "(Gather): ");
  position[0] = 0;
  run();
  CHECK(copy[0] == 3);
}

TEST_CASE("memory of the wrong length, or that overlaps an output, is refused") {
  using View = decltype(Stream::Inputs::x);
  static_assert(std::constructible_from<View, Three&>);
  static_assert(!std::constructible_from<View, std::array<float, 4>&>);
  static_assert(!std::constructible_from<View, std::array<double, 3>&>);
  static_assert(!std::constructible_from<View, std::vector<float>>);
  const std::vector<float> two(2);
  CHECK_REFUSED(View{two}, "needs 3 values, found 2");
  Three both{};
  CHECK_REFUSED(Stream{}.run({.x = both}, {.y = both}), "output 'y' overlaps that of 'x'");
}

TEST_CASE("weights that are damaged, cut, newer or another model's are refused") {
  const std::vector<std::byte> good = weights_of("Vision");
  const auto with = [&](std::size_t position, int value) {
    std::vector<std::byte> bytes = good;
    bytes[position] ^= static_cast<std::byte>(value);
    return bytes;
  };
  CHECK_REFUSED(Weights::from_memory(with(0, 1)), "expected weights from `tenon compile`");
  CHECK_REFUSED(Weights::from_memory(with(8, 3)), "format version 2");
  CHECK_REFUSED(Weights::from_memory(with(500, 1)), "damaged");
  CHECK_REFUSED(Weights::from_memory(std::span{good}.first(200)), "bytes of weights, found 200");
  CHECK_REFUSED(Stream{Weights::from_memory(good)}, "not the ones that were written");
  CHECK_REFUSED(Weights::from_file("absent.weights"), "'absent.weights'");
}

}  // namespace
}  // namespace tenon::tests
