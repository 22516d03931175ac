#include <tenon/ops/search/order_keys.hpp>
#include "support.hpp"

namespace tenon::tests {
namespace {

constexpr std::array one_of_each_size{type_of<std::int8_t>, type_of<Float16>, type_of<float>,
                                      type_of<Index>};

Tensor words(const Shape& shape, const std::vector<std::string>& values) {
  return Tensor::of(shape, values);
}

void check_transpose(const Tensor& x, const Position& perm) {
  Shape shape;
  for (const Index axis : perm) shape.push_back(x.shape()[axis]);
  const auto reference = [&](const Position& p) {
    Position source(p.size());
    for (std::size_t i = 0; i < p.size(); ++i) source[perm[i]] = p[i];
    return at(x, source);
  };
  node("Transpose", 21, {{"perm", perm}}).input(x).expect(tabulate(shape, reference, x.type()));
}

TEST_CASE("Transpose takes every order and element size") {
  Position perm{0, 1, 2, 3};
  for (std::size_t turn = 0; turn < 24; ++turn, std::next_permutation(perm.begin(), perm.end())) {
    check_transpose(noise({2, 17, 3, 19}, 0, -99, 99, one_of_each_size[turn % 4]), perm);
  }
  check_transpose(noise({3, 150, 131}), {0, 2, 1});
  node("Transpose")
      .input(words({2, 2}, {"a", "b", "c", "d"}))
      .expect(words({2, 2}, {"a", "c", "b", "d"}));
  CHECK_SAYS(node("Transpose", 21, {{"perm", {1, 1}}}).input(noise({2, 3})).refusal(),
             "each axis of shape [2, 3] once");
}

TEST_CASE("Slice clamps its bounds as ONNX says") {
  const auto slice = [](Index start, Index end, Index step, const Position& expected) {
    node("Slice")
        .input(list({0, 1, 2, 3, 4}))
        .weights(list({start}))
        .weights(list({end}))
        .input({})
        .weights(list({step}))
        .expect(list(expected));
  };
  slice(1, 4, 2, {1, 3});
  slice(-2, INT64_MAX, 1, {3, 4});
  slice(INT64_MAX, INT64_MIN, -2, {4, 2, 0});
  slice(-1, INT64_MAX, -1, {});
  slice(4, -9, INT64_MIN, {4});
  slice(3, 1, 1, {});
  const Tensor x = noise({4, 5, 6});
  const auto int32s = [](const std::vector<std::int32_t>& values) {
    return Tensor::of({2}, values);
  };
  node("Slice")
      .input(x)
      .input(int32s({5, 1}))
      .input(int32s({0, 3}))
      .input(int32s({-1, 0}))
      .input(int32s({-2, 1}))
      .expect(tabulate({2, 5, 3}, [&](const Position& p) {
        return at(x, {p[0] + 1, p[1], 5 - 2 * p[2]});
      }));
  node("Slice", 9, {{"starts", {1}}, {"ends", {2}}}).input(list({7, 8, 9})).expect(list({8}));
  CHECK_SAYS(node("Slice")
                 .input(x)
                 .input(list({0}))
                 .input(list({1}))
                 .input(list({0}))
                 .input(list({0}))
                 .refusal(),
             "is zero");
}

TEST_CASE("Expand broadcasts both ways") {
  const Tensor x = noise({3, 1});
  node("Expand")
      .input(x)
      .weights(list({2, 1, 5}))
      .expect(tabulate({2, 3, 5}, [&](const Position& p) { return at(x, p); }));
  CHECK_SAYS(node("Expand").input(x).input(list({-1})).refusal(), "negative");
}

TEST_CASE("Concat and Split undo each other") {
  for (const DataType type : one_of_each_size) {
    const Tensor whole = noise({3, 7, 2}, 0, -99, 99, type);
    const auto part = [&](Index first, Index size) {
      return tabulate(
          {3, size, 2},
          [&](const Position& p) {
            return at(whole, {p[0], first + p[1], p[2]});
          },
          type);
    };
    node("Concat", 21, {{"axis", -2}})
        .input(part(0, 2))
        .input(part(2, 0))
        .input(part(2, 5))
        .expect(whole);
    node("Split", 13, {{"axis", 1}})
        .input(whole)
        .weights(list({2, 0, 5}))
        .expect({part(0, 2), part(2, 0), part(2, 5)});
    node("Split", 18, {{"axis", 1}, {"num_outputs", 3}})
        .input(whole)
        .expect({part(0, 3), part(3, 3), part(6, 1)});
    node("Split", 11, {{"axis", 1}, {"split", {6, 1}}})
        .input(whole)
        .expect({part(0, 6), part(6, 1)});
  }
  node("Concat", 21, {{"axis", 0}})
      .input(words({1}, {"a"}))
      .input(words({1}, {"b"}))
      .expect(words({2}, {"a", "b"}));
  CHECK_SAYS(node("Concat", 21, {{"axis", 0}}).input(noise({1, 2})).input(noise({1, 3})).refusal(),
             "outside axis 0");
  CHECK_SAYS(node("Split").input(noise({5})).input(list({2, 2})).refusal(2), "do not add up to 5");
}

TEST_CASE("Gather takes any axis, and checks its indices") {
  const Tensor indices = Tensor::of<std::int32_t>({2, 2}, {0, -1, 2, 1});
  for (const DataType type : one_of_each_size) {
    const Tensor x = noise({3, 3, 3}, 0, -99, 99, type);
    const auto index = [&](Index row, Index column) {
      return (static_cast<Index>(at(indices, {row, column})) + 3) % 3;
    };
    node("Gather", 21, {{"axis", 1}})
        .input(x)
        .input(indices)
        .expect(tabulate(
            {3, 2, 2, 3},
            [&](const Position& p) {
              return at(x, {p[0], index(p[1], p[2]), p[3]});
            },
            type));
    node("Gather", 21, {{"axis", -1}})
        .input(x)
        .input(indices)
        .expect(tabulate(
            {3, 3, 2, 2},
            [&](const Position& p) {
              return at(x, {p[0], p[1], index(p[2], p[3])});
            },
            type));
  }
  node("Gather").input(words({2}, {"a", "b"})).input(ints({}, {1})).expect(words({}, {"b"}));
  CHECK_SAYS(node("Gather").input(noise({3})).input(list({3})).refusal(),
             "index 3 is out of range for an axis of size 3");
}

TEST_CASE("GatherND takes batches, and checks its indices") {
  const Tensor x = ints({2, 2, 2}, {0, 1, 2, 3, 4, 5, 6, 7});
  node("GatherND").input(x).input(ints({2, 2}, {1, 0, 0, -1})).expect(ints({2, 2}, {4, 5, 2, 3}));
  node("GatherND", 21, {{"batch_dims", 1}})
      .input(x)
      .input(ints({2, 1, 2}, {1, 1, 0, 1}))
      .expect(ints({2, 1}, {3, 5}));
  CHECK_SAYS(node("GatherND").input(x).input(list({0, 2})).refusal(), "index 2");
}

TEST_CASE("the operators that only change a shape") {
  const auto shaped = [](const Shape& shape) { return ints(shape, {1, 2, 3, 4, 5, 6}); };
  node("Reshape").input(shaped({2, 3})).weights(list({0, -1, 1})).expect(shaped({2, 3, 1}));
  node("Reshape", 21, {{"allowzero", 1}})
      .input(noise({2, 0}))
      .input(list({0, 5}))
      .expect(noise({0, 5}));
  node("Flatten", 21, {{"axis", 0}}).input(shaped({2, 3})).expect(shaped({1, 6}));
  node("Flatten", 21, {{"axis", -1}}).input(shaped({1, 2, 3})).expect(shaped({2, 3}));
  node("Squeeze").input(shaped({1, 6, 1})).expect(shaped({6}));
  node("Squeeze").input(shaped({1, 6, 1})).weights(list({-1})).expect(shaped({1, 6}));
  node("Squeeze", 11, {{"axes", {0}}}).input(shaped({1, 6, 1})).expect(shaped({6, 1}));
  node("Unsqueeze").input(shaped({6})).weights(list({-1, 0})).expect(shaped({1, 6, 1}));
  node("Unsqueeze", 11, {{"axes", {1}}}).input(shaped({6})).expect(shaped({6, 1}));
  CHECK_SAYS(node("Reshape").input(shaped({6})).input(list({4, -1})).refusal(),
             "cannot reshape [6] (6 elements) to [4, -1]");
  CHECK_SAYS(node("Squeeze").input(shaped({6})).input(list({0})).refusal(), "cannot squeeze");
  CHECK_SAYS(node("Unsqueeze").input(shaped({6})).input(list({0, -3})).refusal(), "named twice");
}

TEST_CASE("Identity passes packed types and containers") {
  const std::array<std::uint8_t, 2> nibbles{0x21, 0x03};
  const Tensor packed = Tensor::adopt(ElementType::uint4, {3}, nibbles.data(), nullptr);
  const Tensor sequence = Tensor::container(type_of<Sequence<float>>, {noise({2}), noise({3})});
  for (const Tensor& value : {packed, sequence, Tensor::container(type_of<Optional<float>>, {})})
    node("Identity").input(value).expect(value);
}

TEST_CASE("Shape and Size") {
  node("Shape").input(noise({2, 0, 4})).expect(list({2, 0, 4}));
  node("Shape", 21, {{"start", -2}, {"end", 9}}).input(noise({2, 3, 4})).expect(list({3, 4}));
  node("Size").input(noise({2, 3})).expect(ints({}, {6}));
}

TEST_CASE("Range, ConstantOfShape and NonZero") {
  const auto range = [](auto start, auto limit, auto delta) {
    return node("Range")
        .weights(Tensor::scalar(start))
        .weights(Tensor::scalar(limit))
        .weights(Tensor::scalar(delta));
  };
  range(10, 3, -3).expect(Tensor::of<int>({3}, {10, 7, 4}));
  range(1.0F, 2.1F, 0.5F).expect(floats({3}, {1, 1.5, 2}));
  range(INT64_MIN, INT64_MAX, INT64_MAX).expect(list({INT64_MIN, -1, INT64_MAX - 1}));
  range(3, 1, 1).expect(Tensor::of<int>({0}, {}));
  CHECK_SAYS(range(0, 1, 0).refusal(), "delta is zero");
  CHECK_SAYS(range(0.0F, inf, 1.0F).refusal(), "too long");
  node("ConstantOfShape").weights(list({2})).expect(floats({2}, {0, 0}));
  node("ConstantOfShape", 21, {{"value", list({7})}}).input(list({})).expect(ints({}, {7}));
  node("NonZero").input(floats({2, 2}, {0, nan, 3, -0.0F})).expect(ints({2, 2}, {0, 1, 1, 0}));
}

TEST_CASE("a sort stops when its run is cancelled") {
  std::vector<ops::detail::Ranked> all(100'000);
  for (Index i = 0; i < std::ssize(all); ++i)
    all[i] = {static_cast<std::uint64_t>(i) * 0x9e3779b97f4a7c15U, i};
  const CancelFlag cancel = true;
  tenon::detail::Budget budget{0, {&cancel}};
  const tenon::detail::Budget::Scope scope{&budget};
  CHECK_THROWS_AS(ops::detail::bring_least(all, std::ssize(all)), Cancelled);
}

}  // namespace
}  // namespace tenon::tests
