#include <cstdlib>
#include <tenon/compute/gemm/gemm.hpp>

#include "support.hpp"

namespace tenon::tests {
namespace {

struct Method {
  Cpu cpu;
  Precision precision;

  compute::Gemm gemm() const {
    return precision == Precision::bf16 ? compute::Gemm::bf16(cpu) : compute::Gemm::fp32(cpu);
  }
};

// The portable set runs vdpbf16ps's tiles through a scalar emulation of the instruction.
std::vector<Method> methods() {
  std::vector<Method> all;
  for (const Isa isa : usable_isas()) {
    all.push_back({{isa, false}, Precision::fp32});
    all.push_back({{isa, false}, Precision::bf16});
    bool has_products = isa == Isa::portable || select_cpu(isa).bf16_products;
#ifdef __x86_64__
    has_products = has_products || (isa == Isa::avx512 && __builtin_cpu_supports("avx512bf16"));
#endif
    if (has_products) all.push_back({{isa, true}, Precision::bf16});
  }
  return all;
}

std::vector<double> rounded(const Tensor& tensor, bool to_bf16) {
  std::vector<double> values;
  for (const float value : tensor.view<float>())
    values.push_back(to_bf16 ? static_cast<float>(BFloat16{value}) : value);
  return values;
}

void check_product(const Method& method, Index rows, Index depth, Index columns,
                   const Threads& threads) {
  const compute::Gemm gemm = method.gemm();
  INFO(text(method.cpu.isa, " ", gemm.name(), " ", Shape{rows, depth, columns}));
  const bool transposed = (rows + columns) % 2 == 1;
  const bool fused = (rows + depth) % 3 != 0;
  const Tensor a = testing::guarded_copy(noise({rows, depth}, 1));
  const Tensor b = testing::guarded_copy(noise({depth * columns}, 2));
  const Tensor bias = testing::guarded_copy(noise({columns}, 3));
  const Tensor residual = noise({rows, columns}, 4);
  Tensor c = testing::guarded_copy(residual);
  float* output = c.mutable_view<float>().data();

  const testing::GuardedBytes packed{gemm.packed_bytes(depth, columns)};
  const compute::Matrix<float> stored{b.view<float>().data(), transposed ? columns : depth,
                                      transposed ? depth : columns};
  gemm.pack(threads, transposed ? stored.transposed() : stored, packed.data());
  const compute::Epilogue epilogue{-0.5F, bias.view<float>().data(), output, {-1.5F, 2}};
  gemm.multiply(threads, compute::Matrix<float>{a.view<float>().data(), rows, depth}, packed.data(),
                {output, columns, columns, fused ? epilogue : compute::Epilogue{}});

  const std::vector<double> left = rounded(a, method.cpu.bf16_products);
  const std::vector<double> right = rounded(b, method.precision == Precision::bf16);
  const auto reference = [&](const Position& p) {
    double sum = 0;
    for (Index k = 0; k < depth; ++k)
      sum += left[p[0] * depth + k] * right[transposed ? p[1] * depth + k : k * columns + p[1]];
    return fused ? std::clamp(-0.5 * sum + at(bias, p) + at(residual, p), -1.5, 2.0) : sum;
  };
  CHECK_NOTHROW(expect_close(c, tabulate({rows, columns}, reference),
                             {1e-7 * static_cast<double>(depth + 4)}));
}

TEST_CASE("products are right at every tail of a tile") {
  for (const Method& method : methods()) {
    for (Index rows = 1; rows <= 10; ++rows) {
      for (Index columns = 1; columns <= 34; ++columns)
        check_product(method, rows, (rows + 3 * columns) % 11, columns, {});
      // Around the tiles that span two panels.
      for (const Index columns : {63, 64, 65, 97, 128})
        check_product(method, rows, (rows + columns) % 11, columns, {});
    }
  }
}

TEST_CASE("products are right across cache blocks and threads") {
  ThreadPool pool{3};
  for (const Method& method : methods()) {
    for (const Shape& size : {Shape{1, 777, 261}, Shape{2, 385, 17}, Shape{151, 5, 531},
                              Shape{13, 1159, 35}, Shape{290, 33, 7}}) {
      check_product(method, size[0], size[1], size[2], Threads{&pool});
    }
  }
}

TEST_CASE("a NaN in one row of A stays in that row") {
  for (const Method& method : methods()) {
    const compute::Gemm gemm = method.gemm();
    const std::vector<float> a{1, 1, 1, nan, 1, 1};
    const std::vector<float> b{1, 2, 3};
    const Buffer packed{gemm.packed_bytes(3, 1)};
    std::array<float, 2> c{};
    gemm.pack({}, {b.data(), 3, 1}, packed.data());
    gemm.multiply({}, compute::Matrix<float>{a.data(), 2, 3}, packed.data(), {c.data(), 1});
    CHECK(c[0] == 6);
    CHECK(std::isnan(c[1]));
  }
}

TEST_CASE("bf16 weights take half the memory") {
  const Cpu cpu = select_cpu();
  CHECK(compute::Gemm::bf16(cpu).packed_bytes(64, 64) * 2 ==
        compute::Gemm::fp32(cpu).packed_bytes(64, 64));
}

// The runs under an emulator name the kernel that their processor model must get.
TEST_CASE("the bf16 kernel suits the processor") {
  const char* expected = std::getenv("TENON_EXPECTED_BF16");
  const Cpu cpu = select_cpu();
  const std::string_view name = compute::Gemm::bf16(cpu).name();
  CHECK((name == "bf16-widened") == !cpu.bf16_products);
  if (expected != nullptr) CHECK(name == expected);
}

}  // namespace
}  // namespace tenon::tests
