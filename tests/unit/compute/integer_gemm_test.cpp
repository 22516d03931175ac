#include <cstdlib>
#include <tenon/compute/quantized/integer_gemm.hpp>
#include <tenon/compute/quantized/nbits_gemm.hpp>

#include "support.hpp"

namespace tenon::tests {
namespace {

using Kind = compute::IntegerOutput::Kind;

// Each instruction set, with and without its dot product and its matrix product.
std::vector<Cpu> processors() {
  std::vector<Cpu> all;
  for (const Isa isa : usable_isas()) {
    all.push_back({isa});
    Cpu best = select_cpu(isa);
    if (best.byte_products) all.push_back(best);
    if (std::exchange(best.byte_matrices, false)) all.push_back(best);
  }
  return all;
}

Tensor bytes(const Shape& shape, int seed, double low = 0, double high = 255) {
  return testing::guarded_copy(noise(shape, seed, low, high, type_of<std::uint8_t>));
}

// B is unsigned.
void check_sums(const Cpu& cpu, const Tensor& a, Index depth, const Tensor& b,
                const Threads& threads = {}) {
  const Index rows = a.shape()[0];
  const Index columns = b.shape()[1];
  const compute::IntegerGemm gemm{cpu};
  const Tensor a_zeros = bytes({rows}, 3);
  const Tensor b_zeros = rows % 2 == 0 ? bytes({columns}, 4) : bytes({columns}, 4, 128, 128);
  const testing::GuardedBytes packed{compute::IntegerGemm::packed_bytes(1, depth, columns)};
  gemm.pack({b.view<std::uint8_t>().data(), depth, columns}, false, depth, packed.data());
  const Tensor expected = tabulate(
      {rows, columns},
      [&](const Position& p) {
        double sum = 0;
        for (Index k = 0; k < depth; ++k)
          sum +=
              (at(a, {p[0], k}) - at(a_zeros, {p[0]})) * (at(b, {k, p[1]}) - at(b_zeros, {p[1]}));
        return sum;
      },
      type_of<std::int32_t>);
  Tensor c = testing::guarded_like(expected);
  const auto locate = [&](Index first, std::span<const std::uint8_t*> starts) {
    for (const std::uint8_t*& start : starts)
      start = a.view<std::uint8_t>().data() + first++ * a.shape()[1];
  };
  const std::array<Index, 1> one_run{0};
  gemm.multiply(threads, {rows, locate, one_run, depth}, packed.data(),
                {.kind = Kind::sums,
                 .data = c.mutable_data(),
                 .columns = columns,
                 .a = {.zeros = a_zeros.view<std::uint8_t>().data(), .zero_step = 1},
                 .b = {.zeros = b_zeros.view<std::uint8_t>().data(), .zero_step = 1}});
  INFO(text(cpu.isa, " ", gemm.name(), " ", a, " ", b));
  CHECK_NOTHROW(expect_close(c, expected));
}

TEST_CASE("integer products are exact at every tail, and across blocks and threads") {
  ThreadPool pool{3};
  for (const Cpu& cpu : processors()) {
    for (Index rows = 1; rows <= 10; ++rows) {
      for (const Index columns : {1, 7, 16, 19, 33}) {
        const Index depth = (rows + 3 * columns) % 11;
        check_sums(
            cpu, bytes({rows, round_up(depth, 4)}, 1), depth,
            rows % 3 == 0 ? bytes({depth, columns}, 2, 64, 192) : bytes({depth, columns}, 2));
      }
    }
    check_sums(cpu, bytes({134, 40}, 1), 37, bytes({37, 70}, 2), Threads{&pool});
    check_sums(cpu, bytes({3, 132}, 1), 131, bytes({131, 531}, 2), Threads{&pool});
  }
}

TEST_CASE("the largest bytes never saturate, alone or among small ones") {
  for (const Cpu& cpu : processors()) {
    const Tensor a = bytes({5, 64}, 1, 255, 255);
    for (const double weight : {-128, -65, -64, 64, 65, 127}) {
      check_sums(cpu, a, 64, bytes({64, 33}, 2, 128 + weight, 128 + weight));
      const auto few = [&](const Position& p) { return 128 + (p[0] / 2 == p[1] ? weight : 1); };
      check_sums(cpu, a, 64, tabulate({64, 33}, few, type_of<std::uint8_t>));
    }
  }
}

TEST_CASE("one large pair of activations among small ones never saturates") {
  for (const Cpu& cpu : processors()) {
    for (Index pair = 0; pair < 38; ++pair) {
      const auto few = [&](const Position& p) {
        return p[0] == pair % 9 && p[1] / 2 == pair ? 255 : 127;
      };
      const Tensor a = testing::guarded_copy(tabulate({9, 76}, few, type_of<std::uint8_t>));
      const double weight = pair % 2 == 0 ? 0 : 255;
      check_sums(cpu, a, 76, bytes({76, 3}, 2, weight, weight));
    }
  }
}

// Each block of A is whole numbers up to 127 times a power of two, so that bytes hold it exactly.
void check_codes(Index rows, compute::NBitsShape shape, const Threads& threads) {
  const Tensor whole = noise({rows, shape.depth}, 1, -127, 127, type_of<std::int32_t>);
  const Tensor a = testing::guarded_copy(tabulate(whole.shape(), [&](const Position& p) {
    return (p[1] % shape.block == 0 ? 127 : at(whole, p)) /
           (p[1] / shape.block % 2 == 0 ? 128 : 256);
  }));
  const int per_byte = 8 / shape.bits;
  const Tensor codes = bytes({shape.columns, divide_up(shape.depth, per_byte)}, 2);
  const double largest = 16.0 / (1 << shape.bits);
  const Tensor scales =
      converted(noise({shape.columns, shape.blocks()}, 3, -largest, largest, shape.scale_type),
                type_of<float>);
  const auto all_scales = scales.view<float>();
  CHECK(compute::NBitsGemm::scale_type_for({all_scales.begin(), all_scales.end()}) ==
        shape.scale_type);
  const Tensor bias = testing::guarded_copy(noise({shape.columns}, 4));
  const auto zero = [&](Index column, Index block) {
    return static_cast<float>(shape.has_zeros ? (column + 3 * block) % (1 << shape.bits)
                                              : shape.middle());
  };
  const Tensor expected = tabulate({rows, shape.columns}, [&](const Position& p) {
    const float* x = a.view<float>().data() + p[0] * shape.depth;
    const std::uint8_t* column = codes.view<std::uint8_t>().data() + p[1] * codes.shape()[1];
    double sum = at(bias, {p[1]});
    for (Index k = 0; k < shape.depth; ++k) {
      const int code =
          column[k / per_byte] >> (k % per_byte * shape.bits) & ((1 << shape.bits) - 1);
      sum += double{x[k]} * (static_cast<float>(code) - zero(p[1], k / shape.block)) *
             all_scales[p[1] * shape.blocks() + k / shape.block];
    }
    return sum;
  });
  for (const Cpu& cpu : processors()) {
    for (const bool rounds_a : {false, true}) {
      const compute::NBitsGemm gemm{cpu, shape, rounds_a};
      INFO(text(cpu.isa, " ", gemm.name(), " ", shape.bits, " bits, ", a.shape()));
      const testing::GuardedBytes packed{gemm.packed_bytes()};
      const testing::GuardedBytes scratch{4 * gemm.scratch_floats(rows, 3)};
      Tensor y = testing::guarded_like(expected);
      gemm.pack(codes.view<std::uint8_t>().data(), codes.shape()[1], all_scales.data(), zero,
                packed.data());
      gemm.multiply(threads, a.view<float>().data(), rows, packed.data(), bias.view<float>().data(),
                    y.mutable_view<float>().data(), reinterpret_cast<float*>(scratch.data()));
      CHECK_NOTHROW(expect_close(y, expected, {1e-6 * static_cast<double>(shape.depth)}));
    }
  }
}

TEST_CASE("products with weights of a few bits, by floats and by bytes") {
  ThreadPool pool{3};
  constexpr std::array scale_types{ElementType::float32, ElementType::float16,
                                   ElementType::bfloat16};
  std::size_t turn = 0;
  for (const Shape& size : {Shape{1, 64, 33, 16}, Shape{1, 37, 5, 32}, Shape{9, 403, 70, 32},
                            Shape{2, 520, 17, 256}, Shape{3, 600, 9, 32}, Shape{271, 96, 3, 48}}) {
    for (const int bits : {2, 4, 8})
      check_codes(size[0],
                  {size[1], size[2], size[3], size[1] % 2 == 1, bits, scale_types[turn++ % 3]},
                  Threads{&pool});
    ++turn;
  }
}

// The runs under an emulator name the kernel that their processor model must get.
TEST_CASE("the integer kernel suits the processor") {
  const char* expected = std::getenv("TENON_EXPECTED_INT8");
  const std::string_view name = compute::IntegerGemm{select_cpu()}.name();
  CHECK((name == "int8-dot" || name == "int8-matrix") == select_cpu().byte_products);
  CHECK((name == "int8-matrix") == select_cpu().byte_matrices);
  if (expected != nullptr) CHECK(name == expected);
}

}  // namespace
}  // namespace tenon::tests
