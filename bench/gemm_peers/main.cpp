// Run it with OMP_NUM_THREADS=1. tenon and oneDNN pack B beforehand; the others have no way to.
#include <cblas.h>

#include <Eigen/Core>
#include <cstdio>
#include <cstdlib>
#include <dnnl.hpp>
#include <functional>
#include <tenon/compute/gemm/gemm.hpp>
#include <tenon/compute/simd/peak.hpp>

#include "../timing.hpp"

namespace {

using namespace tenon;
using Product = std::function<void()>;
using RowMajor = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

struct Operands {
  int m;
  int k;
  int n;
  float* a;
  float* b;
  float* c;
};

Product by_tenon(const Operands& x) {
  const auto gemm = compute::Gemm::fp32(select_cpu());
  const auto packed = std::make_shared<Buffer>(gemm.packed_bytes(x.k, x.n));
  gemm.pack({}, {x.b, x.k, x.n}, packed->data());
  return [=] {
    gemm.multiply({}, compute::Matrix<float>{x.a, x.m, x.k}, packed->data(), {x.c, x.n});
  };
}

Product by_openblas(const Operands& x) {
  return [x] {
    if (x.m == 1)
      return cblas_sgemv(CblasRowMajor, CblasTrans, x.k, x.n, 1, x.b, x.n, x.a, 1, 0, x.c, 1);
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, x.m, x.n, x.k, 1, x.a, x.k, x.b, x.n, 0,
                x.c, x.n);
  };
}

Product by_onednn(const Operands& x) {
  using dnnl::memory;
  const dnnl::engine engine{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream{engine};
  const auto matrix = [](int rows, int columns,
                         memory::format_tag layout = memory::format_tag::ab) {
    return memory::desc{{rows, columns}, memory::data_type::f32, layout};
  };
  const dnnl::matmul::primitive_desc choice{
      engine, matrix(x.m, x.k), matrix(x.k, x.n, memory::format_tag::any), matrix(x.m, x.n)};
  memory plain{matrix(x.k, x.n), engine, x.b};
  memory packed{choice.weights_desc(), engine};
  dnnl::reorder{plain, packed}.execute(stream, plain, packed);
  const std::unordered_map<int, memory> arguments{{DNNL_ARG_SRC, {matrix(x.m, x.k), engine, x.a}},
                                                  {DNNL_ARG_WEIGHTS, packed},
                                                  {DNNL_ARG_DST, {matrix(x.m, x.n), engine, x.c}}};
  return [engine, stream, arguments, product = dnnl::matmul{choice}]() mutable {
    product.execute(stream, arguments);
    stream.wait();
  };
}

Product by_eigen(const Operands& x) {
  return [x] {
    using View = Eigen::Map<RowMajor>;
    View{x.c, x.m, x.n}.noalias() = View{x.a, x.m, x.k} * View{x.b, x.k, x.n};
  };
}

void compare(int m, int k, int n) {
  Tensor a = bench::noise({m, k});
  Tensor b = bench::noise({k, n});
  Tensor c{type_of<float>, {m, n}};
  const Operands x{m,
                   k,
                   n,
                   a.mutable_view<float>().data(),
                   b.mutable_view<float>().data(),
                   c.mutable_view<float>().data()};
  const Product ours = by_tenon(x);
  Eigen::Map<RowMajor> result{x.c, m, n};
  ours();
  const RowMajor expected = result;

  // The same number of operations, with nothing to wait for.
  const double operations = 2.0 * m * k * n;
  const Cpu cpu = select_cpu();
  const auto rounds = static_cast<Index>(operations / compute::detail::run_multiply_adds(cpu, 1));
  const bench::Times peak =
      bench::time_in_turns([&] { compute::detail::run_multiply_adds(cpu, rounds); }, ours);
  std::printf("| %d × %d × %d | %.0f | %.0f%% |", m, k, n, operations / peak.subject_ms / 1e6,
              100 * peak.speed);
  for (const auto make : {by_openblas, by_onednn, by_eigen}) {
    const Product theirs = make(x);
    result.setZero();
    theirs();
    if (!((result - expected).norm() <= 1e-5F * expected.norm())) fail("the products differ");
    std::printf(" %.2f |", bench::time_in_turns(theirs, ours).speed);
  }
  std::puts("");
}

}  // namespace

int main() try {
  const char* threads = std::getenv("OMP_NUM_THREADS");
  if (threads == nullptr || threads != std::string_view{"1"}) fail("set OMP_NUM_THREADS=1");
  std::puts(
      "| Rows × depth × columns | GFLOP/s | Of peak | OpenBLAS | oneDNN | Eigen "
      "|\n|---|--:|--:|--:|--:|--:|");
  for (const auto& [m, k, n] : std::initializer_list<std::array<int, 3>>{{128, 384, 384},
                                                                         {128, 384, 1536},
                                                                         {128, 1536, 384},
                                                                         {128, 768, 768},
                                                                         {128, 768, 3072},
                                                                         {128, 3072, 768},
                                                                         {197, 768, 3072},
                                                                         {1500, 384, 1536},
                                                                         {3136, 64, 256},
                                                                         {49, 2048, 512},
                                                                         {64, 64, 64},
                                                                         {16, 768, 768},
                                                                         {1, 768, 3072}}) {
    compare(m, k, n);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
