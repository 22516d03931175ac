// The fast inner product keeps the contract of error_bound_test.cpp.
#include "support.hpp"

namespace tenon::tests {
namespace {

std::vector<Isa> isas_with_fip() {
  std::vector<Isa> isas = usable_isas();
  std::erase_if(isas, [](Isa isa) { return isa != Isa::avx512 && isa != Isa::portable; });
  return isas;
}

Session product_with(const Tensor& b, Isa isa, GemmAlgorithm algorithm, int threads = 1) {
  GraphBuilder graph;
  graph.input<float>("a", {"rows", b.shape()[0]}).initializer("b", b).output("y");
  return stock()
      .threads(threads)
      .set(options::isa, isa)
      .set(options::gemm_algorithm, algorithm)
      .build(graph.node("MatMul", {"a", "b"}, {"y"}).build());
}

Index broken_sums(const Tensor& a, const Tensor& b, const Tensor& y) {
  const Index depth = b.shape()[0];
  const Index columns = b.shape()[1];
  const std::vector<float> left = a.to_vector<float>();
  const std::vector<float> right = b.to_vector<float>();
  Index faults = 0;
  for (Index i = 0; i < y.size(); ++i) {
    double sum = 0;
    double size = 0;
    for (Index k = 0; k < depth; ++k) {
      const double term = double{left[i / columns * depth + k]} * right[k * columns + i % columns];
      sum += term;
      size += std::fabs(term);
    }
    const float found = y.view<float>()[i];
    const bool is_right = std::isfinite(sum) ? std::fabs(found - sum) <= 2e-5 * size
                          : std::isnan(sum)  ? std::isnan(found)
                                             : found == sum;
    faults += is_right ? 0 : 1;
  }
  return faults;
}

// Each row is of one kind.
Tensor hard_rows(Index rows, Index depth) {
  const Tensor base = noise({rows, depth}, 1);
  return tabulate(base.shape(), [&](const Position& p) {
    const double x = at(base, p);
    const bool is_hit = p[1] == 7 * p[0] % depth;
    return std::array<double, 11>{x,
                                  std::max(x, 0.0),
                                  x + 100,
                                  0,
                                  is_hit ? 1.0 : 0,
                                  is_hit ? 1e9 : x,
                                  is_hit ? nan : x,
                                  is_hit ? inf : x,
                                  x * 1e25,
                                  x * 1e-20,
                                  std::pow(x, 15)}[p[0] % 11];
  });
}

// Dense; columns of unlike sizes, some zero; half of them zero; one in each column; one huge.
Tensor weights_of_kind(Index depth, Index columns, int kind) {
  const Tensor base = noise({depth, columns}, 2);
  return tabulate(base.shape(), [&](const Position& p) {
    const double w = at(base, p);
    const bool is_hit = p[0] == p[1] % depth;
    return std::array<double, 5>{w, p[1] % 7 == 3 ? 0 : w * std::pow(10, p[1] % 13 - 8),
                                 std::max(w, 0.0), is_hit ? 1.0 : 0, is_hit ? 1e6 : w}[kind];
  });
}

TEST_CASE("the fast inner product is right at every tail, with an epilogue") {
  for (const Isa isa : isas_with_fip()) {
    for (const Shape& s : {Shape{1, 1, 1}, Shape{1, 37, 70}, Shape{2, 6, 33}, Shape{7, 65, 17},
                           Shape{13, 47, 129}, Shape{5, 1601, 9}, Shape{140, 36, 49}}) {
      const Tensor a = noise({s[0], s[1]}, 1);
      const Tensor b = noise({s[1], s[2]}, 2);
      const Tensor bias = noise({s[2]}, 3);
      const Tensor z = noise({s[0], s[2]}, 4);
      INFO(text(s));
      KernelTester tester{Stock::table(), "FusedMatMul", 1, "tenon"};
      tester.attributes({{"alpha", 0.5F}, {"min", -1.0F}}).set(options::isa, isa);
      tester.set(options::gemm_algorithm, GemmAlgorithm::fip)
          .input(a)
          .weights(b)
          .input(bias)
          .input(z);
      tester.within({3e-5}).expect(tabulate(z.shape(), [&](const Position& p) {
        double sum = 0;
        for (Index k = 0; k < s[1]; ++k) sum += at(a, {p[0], k}) * at(b, {k, p[1]});
        return std::max(sum / 2 + at(bias, p) + at(z, p), -1.0);
      }));
      if (s[1] > 32) CHECK_SAYS(tester.describe().variant, "fip");
    }
  }
}

TEST_CASE("a product's error is small against its own terms, for sparse and peaked operands too") {
  for (const Isa isa : isas_with_fip()) {
    for (const Index depth : {48, 131, 900}) {
      const Tensor a = hard_rows(23, depth);
      for (int kind = 0; kind < 5; ++kind) {
        const Tensor b = weights_of_kind(depth, 50, kind);
        INFO(text(isa, ", depth ", depth, ", kind ", kind));
        CHECK(broken_sums(a, b, product_with(b, isa, GemmAlgorithm::fip).run({{"a", a}})[0]) == 0);
      }
    }
  }
}

TEST_CASE("a row's bits depend on neither its company nor the threads") {
  const Tensor a = hard_rows(60, 130);
  for (const Isa isa : usable_isas()) {
    for (const GemmAlgorithm algorithm : {GemmAlgorithm::fip, GemmAlgorithm::plain}) {
      for (const Index columns : {5, 20, 32, 100}) {
        const Index depth = columns == 100 ? 130 : 65;
        const Tensor rows = tabulate({60, depth}, [&](const Position& p) { return at(a, p); });
        const Session session = product_with(noise({depth, columns}), isa, algorithm, 3);
        const Tensor all = session.run({{"a", rows}})[0];
        for (Index row = 0; row < 11; ++row) {
          const auto row_of = [&](const Tensor& matrix) {
            return tabulate({1, matrix.shape()[1]}, [&](const Position& p) {
              return at(matrix, {row, p[1]});
            });
          };
          INFO(text(isa, ", ", columns, " columns, row ", row));
          CHECK_NOTHROW(expect_close(session.run({{"a", row_of(rows)}})[0], row_of(all)));
        }
      }
    }
  }
}

TEST_CASE("weights that are not finite, and gemm.algorithm=plain, go the plain way") {
  Tensor b = noise({128, 64});
  for (const Isa isa : isas_with_fip())
    CHECK(product_with(b, isa, GemmAlgorithm::plain).nodes().at(0).variant.find("fip") ==
          std::string::npos);
  b.mutable_view<float>()[70] = inf;
  for (const Isa isa : isas_with_fip()) {
    const Session session = product_with(b, isa, GemmAlgorithm::fip);
    CHECK_SAYS(session.nodes().at(0).unmet, "finite");
    const Tensor a = noise({9, 128});
    CHECK(broken_sums(a, b, session.run({{"a", a}})[0]) == 0);
  }
}

}  // namespace
}  // namespace tenon::tests
