#include "support.hpp"

namespace tenon::tests {
namespace {

// Of operands that both have rank 2 or more.
Tensor product(const Tensor& a, const Tensor& b, const Shape& shape) {
  const auto reference = [&](const Position& p) {
    Position left = p;
    Position right = p;
    double sum = 0;
    for (Index k = 0; k < a.shape().back(); ++k) {
      left.back() = right[p.size() - 2] = k;
      sum += at(a, left) * at(b, right);
    }
    return sum;
  };
  return tabulate(shape, reference, a.type());
}

TEST_CASE("MatMul broadcasts its batches") {
  const std::vector<std::array<Shape, 3>> cases{
      {Shape{7, 50}, Shape{50, 51}, Shape{7, 51}},
      {Shape{2, 3, 5}, Shape{5, 17}, Shape{2, 3, 17}},
      {Shape{3, 5}, Shape{2, 5, 4}, Shape{2, 3, 4}},
      {Shape{2, 1, 3, 5}, Shape{4, 5, 2}, Shape{2, 4, 3, 2}},
      {Shape{3, 5}, Shape{1, 1, 5, 2}, Shape{1, 1, 3, 2}},
      {Shape{2, 0}, Shape{0, 3}, Shape{2, 3}},
      {Shape{1, 2, 3}, Shape{0, 3, 2}, Shape{0, 2, 2}}};
  for (const DataType type :
       {type_of<float>, type_of<double>, type_of<std::int32_t>, type_of<Index>}) {
    for (const auto& shapes : cases) {
      const Tensor a = noise(shapes[0], 1, -3, 3, type);
      const Tensor b = noise(shapes[1], 2, -3, 3, type);
      node("MatMul").input(a).weights(b).within({5e-5}).expect(product(a, b, shapes[2]));
    }
  }
}

TEST_CASE("MatMul shares many small products among threads") {
  const Tensor a = noise({7, 23, 31});
  const Tensor b = noise({7, 31, 29});
  node("MatMul").input(a).weights(b).within({1e-5}).expect(product(a, b, {7, 23, 29}));
}

TEST_CASE("MatMul takes vectors, and refuses a misfit") {
  const Tensor vector = floats({2}, {1, 2});
  const Tensor matrices = floats({2, 2, 2}, {1, 2, 3, 4, 5, 6, 7, 8});
  node("MatMul").input(vector).weights(vector).expect(floats({}, {5}));
  node("MatMul").input(vector).weights(matrices).expect(floats({2, 2}, {7, 10, 19, 22}));
  node("MatMul").input(matrices).weights(vector).expect(floats({2, 2}, {5, 11, 17, 23}));
  CHECK_SAYS(node("MatMul").input(noise({2, 5})).input(noise({3, 4})).refusal(),
             "[2, 5] and [3, 4]");
}

// Multiples of 1/16 are the same in bf16, so one reference serves both precisions.
Tensor coarse(const Shape& shape, int seed, DataType type) {
  const Tensor whole = noise(shape, seed, -30, 30, type_of<Index>);
  return tabulate(
      shape, [&](const Position& p) { return at(whole, p) / 16; }, type);
}

void check_gemm(DataType type, Precision precision, bool trans_a, bool trans_b,
                const Shape& c_shape, float beta) {
  const Tensor a = coarse(trans_a ? Shape{7, 9} : Shape{9, 7}, 1, type);
  const Tensor b = coarse(trans_b ? Shape{19, 7} : Shape{7, 19}, 2, type);
  const Tensor c = noise(c_shape, 3, -1, 1, type);
  const auto reference = [&](const Position& p) {
    double sum = 0;
    for (Index k = 0; k < 7; ++k) {
      sum += at(a, trans_a ? Position{k, p[0]} : Position{p[0], k}) *
             at(b, trans_b ? Position{p[1], k} : Position{k, p[1]});
    }
    return 0.3F * sum + beta * at(c, p);
  };
  node("Gemm", 21,
       {{"transA", trans_a ? 1 : 0}, {"transB", trans_b ? 1 : 0}, {"alpha", 0.3F}, {"beta", beta}})
      .set(options::gemm_precision, precision)
      .input(a)
      .weights(b)
      .input(c)
      .within({2e-6})
      .expect(tabulate({9, 19}, reference, type));
}

TEST_CASE("Gemm transposes, scales and broadcasts C, in each precision") {
  for (const auto& [type, precision] : {std::pair{type_of<float>, Precision::fp32},
                                        {type_of<float>, Precision::bf16},
                                        {type_of<double>, Precision::fp32}}) {
    for (int flags = 0; flags < 4; ++flags) {
      for (const Shape& c : {Shape{}, Shape{19}, Shape{9, 1}, Shape{9, 19}}) {
        for (const float beta : {1.0F, -2.0F})
          check_gemm(type, precision, flags % 2 == 1, flags / 2 == 1, c, beta);
      }
    }
  }
  CHECK_SAYS(node("Gemm").input(noise({2, 3})).input(noise({3, 4})).input(noise({2})).refusal(),
             "C must broadcast");
}

TEST_CASE("gemm.precision reaches MatMul, Gemm and 1x1 Conv, and says where it does not") {
  const auto bf16 = [](const char* op_type) {
    return node(op_type).set(options::gemm_precision, Precision::bf16);
  };
  for (const auto& [op_type, shape] :
       {std::pair{"MatMul", Shape{1, 1}}, {"Gemm", Shape{1, 1}}, {"Conv", Shape{1, 1, 1, 1}}}) {
    GraphBuilder graph;
    graph.input({"x", type_of<float>})
        .initializer("w", floats(shape, {1 + 0x1p-10F}))
        .node(op_type, {"x", "w"}, {"y"})
        .output("y");
    const Session session =
        stock().set(options::gemm_precision, Precision::bf16).build(graph.build());
    CHECK(session.run({{"x", floats(shape, {1})}})[0].to_vector<float>()[0] == 1);
    CHECK_SAYS(bf16(op_type).input(noise(shape)).weights(noise(shape)).describe().variant, "bf16");
  }
  const NodeInfo wide =
      bf16("Conv").input(noise({1, 1, 3, 3})).weights(noise({1, 1, 3, 3})).describe();
  CHECK_SAYS(wide.variant, "fp32");
  CHECK(wide.unmet == "gemm.precision=bf16: only a 1x1 convolution has a bf16 kernel");
  const Tensor doubles = noise({1, 1}, 0, -1, 1, type_of<double>);
  CHECK_SAYS(bf16("MatMul").input(doubles).weights(doubles).describe().unmet, "not float32");
  CHECK(bf16("MatMul").input(noise({1, 1})).input(noise({1, 1})).describe().unmet.empty() ==
        select_cpu().bf16_products);
}

}  // namespace
}  // namespace tenon::tests
