// With TENON_MAX_RANK raised, kernels take tensors that the default would refuse.
#include <cstdio>
#include <tenon/kernel/call.hpp>
#include <tenon/ops/math/arithmetic.hpp>
#include <tenon/ops/tensor/transpose.hpp>

int main() try {
  using namespace tenon;
  const auto with_ends = [](Index first, Index last) {
    Shape shape = Shape::filled(max_rank, 1);
    shape[0] = first;
    shape[max_rank - 1] = last;
    return shape;
  };
  const std::array<float, 2> column{10, 20};
  const std::array<float, 3> row{1, 2, 3};
  std::array<float, 6> sums{};
  std::array<float, 6> turned{};
  const auto grid = view(sums, with_ends(2, 3));
  call<ops::Add>(view(column, with_ends(2, 1)), view(row, with_ends(1, 3)), grid);
  call<ops::Transpose>(grid, view(turned, with_ends(3, 2)));

  std::printf("rank %d:", static_cast<int>(max_rank));
  for (const float value : turned) std::printf(" %g", value);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
