#include "support.hpp"

namespace tenon::tests {
namespace {

TEST_CASE("float16 converts every value exactly, and rounds ties to even") {
  int wrong = 0;
  for (std::uint16_t bits = 0; bits < 0x7c00; ++bits) {
    const auto exact = [](int code) {
      return code < 0x400 ? std::ldexp(code, -24)
                          : std::ldexp(0x400 + code % 0x400, code / 0x400 - 25);
    };
    const auto value = static_cast<float>(exact(bits));
    const auto tie = static_cast<float>((exact(bits) + exact(bits + 1)) / 2);
    const bool right = static_cast<float>(std::bit_cast<Float16>(bits)) == value &&
                       Float16{-value}.bits == (bits | 0x8000) &&
                       Float16{tie}.bits == bits + bits % 2 &&
                       Float16{std::nextafter(tie, 0.0F)}.bits == bits &&
                       Float16{std::nextafter(tie, inf)}.bits == bits + 1;
    wrong += right ? 0 : 1;
  }
  CHECK(wrong == 0);
  CHECK(std::isnan(static_cast<float>(Float16{nan})));
  CHECK(static_cast<float>(Float16{-1e9F}) == -inf);
}

TEST_CASE("bfloat16 rounds ties to even, and keeps a NaN whose payload is low") {
  CHECK(static_cast<float>(BFloat16{1 + 0x1p-8F}) == 1);
  CHECK(static_cast<float>(BFloat16{1 + 0x3p-8F}) == 1 + 0x1p-6F);
  CHECK(std::isnan(static_cast<float>(BFloat16{std::bit_cast<float>(0x7f800001U)})));
}

TEST_CASE("sizes are checked") {
  CHECK(Shape{}.count() == 1);
  CHECK(Shape{3, 0, 2}.count() == 0);
  CHECK_REFUSED((Shape{-3, -4}.count()), "negative");
  CHECK_REFUSED((Shape{(Index{1} << 62) + 3, 4}.count()), "too many");
  CHECK_REFUSED((Shape{0, Index{1} << 40, Index{1} << 40}.count()), "too many");
  CHECK_REFUSED(Shape::filled(max_rank + 1, 1), "at most 12 dimensions");
  CHECK_REFUSED((Tensor{type_of<double>, {Index{1} << 61}}), "overflows");
  CHECK(DataType{ElementType::int4}.bytes(5) == 3);
  CHECK(DataType{ElementType::uint2}.bytes(5) == 2);
}

TEST_CASE("a quoted name keeps its script, and loses whatever a terminal would act on") {
  CHECK(text(Quoted{"größe 模型"}) == "'größe 模型'");
  CHECK(text(Quoted{"\x1b[2J\n"}) == R"('\x1b[2J\x0a')");
  CHECK(text(Quoted{"\xc2\x9b \xe2\x80\xa8"}) == R"('\xc2\x9b \xe2\x80\xa8')");
  CHECK(text(Quoted{"\xff \xc0\x8a \xed\xa0\x80 \xe6\xa8"}) ==
        R"('\xff \xc0\x8a \xed\xa0\x80 \xe6\xa8')");
}

TEST_CASE("shapes broadcast as in NumPy") {
  CHECK(broadcast({2, 1, 3}, {4, 1}) == Shape{2, 4, 3});
  CHECK(broadcast({1}, {0}) == Shape{0});
  CHECK_REFUSED(broadcast({2, 3}, {2}), "[2, 3] and [2]");
}

TEST_CASE("a tensor reuses its memory only while nothing shares it") {
  Tensor tensor = floats({4}, {1, 2, 3, 4});
  const void* memory = tensor.data();
  tensor.reset(type_of<Index>, {2});
  CHECK(tensor.data() == memory);
  const Tensor copy = tensor;
  tensor.reset(type_of<Index>, {2});
  CHECK(tensor.data() != memory);
  CHECK(copy.data() == memory);
}

TEST_CASE("a view's constness and type are kept") {
  const std::vector<float> values{1, 2};
  Tensor tensor = view(values);
  CHECK(tensor.borrowed());
  CHECK_REFUSED(tensor.mutable_data(), "read-only");
  CHECK_REFUSED(tensor.view<double>(), "expected a tensor of float64, found float32");
  CHECK_REFUSED(view(values, {3}), "needs 3 values, found 2");
}

TEST_CASE("a quoted name cannot control a terminal") {
  CHECK(text(Quoted{"a\x1b[2J\n"}) == "'a\\x1b[2J\\x0a'");
}

template <class T>
constexpr bool viewable = requires(T&& tensor) { std::forward<T>(tensor).template view<float>(); };

// Neither a temporary tensor nor a temporary set of outputs hands out what would dangle.
static_assert(viewable<Tensor&> && !viewable<Tensor>);
static_assert(std::same_as<decltype(std::declval<Outputs>()["y"]), Tensor> &&
              std::same_as<decltype(std::declval<Outputs>()[0]), Tensor>);

TEST_CASE("a tensor that has been moved from is undefined") {
  std::vector<Tensor> tensors{noise({2}), {}};
  tensors[1] = std::move(tensors[0]);
  CHECK(!tensors[0].defined());
  CHECK(tensors[0].data() == nullptr);
  CHECK(tensors[1].size() == 2);
}

}  // namespace
}  // namespace tenon::tests
