#include <blend_engine.hpp>

#include "support.hpp"

namespace tenon::tests {
namespace {

KernelTester blend() {
  return KernelTester{BlendEngine::table(), "Blend", 1, "user"}.attributes({{"alpha", 3.0F}});
}

TEST_CASE(
    "a user's kernel has variadic and optional inputs, packing, scratch, threads and vectors") {
  for (const DataType type : {type_of<float>, type_of<double>}) {
    for (const Shape& shape : {Shape{1, 1}, Shape{3, 37}, Shape{701, 131}}) {
      const Tensor w = noise({shape[1]}, 1, 1, 2, type);
      const Tensor b = noise({shape[1]}, 2, -1, 1, type);
      const Tensor first = noise(shape, 3, -1, 1, type);
      const Tensor second = noise(shape, 4, -1, 1, type);
      const auto alone = [&](const Position& p) { return 3 * at(first, p) / at(w, {p[1]}); };
      const auto all = [&](const Position& p) {
        return at(b, {p[1]}) + 3 * (at(first, p) + at(second, p)) / at(w, {p[1]});
      };
      KernelTester tester = blend().weights(w).within({.absolute = 2e-6});
      CHECK_NOTHROW(
          KernelTester{tester}.input({}).input(first).expect(tabulate(shape, alone, type)));
      CHECK_NOTHROW(tester.input(b).input(first).input(second).expect(tabulate(shape, all, type)));
    }
  }
}

TEST_CASE("a user's kernel reports its variant, and its refusals name the node") {
  for (const Isa isa : usable_isas()) {
    KernelTester tester = blend().set(options::isa, isa).weights(noise({2})).input({});
    CHECK(tester.input(noise({1, 2})).describe().variant == text(isa, " packed"));
    CHECK_SAYS(tester.input(noise({1, 3})).refusal(), "(user.Blend): X must have shape [1, 2]");
  }
}

}  // namespace
}  // namespace tenon::tests
