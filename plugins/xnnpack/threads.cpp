// XNNPACK calls pthreadpool through the dynamic linker, which finds these definitions first, so
// there is no second pool. A call that is not for a session is passed to the real library. If the
// process had already loaded XNNPACK, these are never called, and XNNPACK runs on the caller's
// thread alone.
#include "threads.hpp"

#include <dlfcn.h>
#include <pthreadpool.h>

#include <array>
#include <exception>
#include <tuple>

namespace xnnpack {
namespace {

struct Borrowed {
  const tenon::Threads* threads;
  std::exception_ptr fault{};  // it must not unwind through C
};

thread_local Borrowed* borrowed = nullptr;

template <class Result, class... Parameters>
Result call_real(const char* name, Parameters... arguments) {
  return reinterpret_cast<Result (*)(Parameters...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

// `sizes` are the ranges of the axes, and then the tiles of the last ones. A task takes a start on
// each axis, and then a length on each that is tiled.
template <std::size_t Axes, class Task, class... Sizes>
void loop(const char* name, pthreadpool_t pool, Task task, void* context, uint32_t flags,
          Sizes... sizes) {
  if (pool != nullptr || borrowed == nullptr)
    return call_real<void>(name, pool, task, context, sizes..., flags);
  if (borrowed->fault) return;
  constexpr std::size_t tiled = sizeof...(Sizes) - Axes;
  const std::array given{sizes...};
  std::array<size_t, Axes> tiles{};
  std::array<size_t, Axes> counts{};
  size_t tasks = 1;
  for (std::size_t axis = 0; axis < Axes; ++axis) {
    tiles[axis] = axis + tiled < Axes ? 1 : given[axis + tiled];
    tasks *= counts[axis] = (given[axis] + tiles[axis] - 1) / tiles[axis];
  }
  const auto run_task = [&](size_t number) {
    std::array<size_t, sizeof...(Sizes)> arguments{};
    for (std::size_t axis = Axes; axis-- > 0; number /= counts[axis]) {
      arguments[axis] = number % counts[axis] * tiles[axis];
      if (axis + tiled >= Axes)
        arguments[axis + tiled] = std::min(tiles[axis], given[axis] - arguments[axis]);
    }
    std::apply([&](auto... each) { task(context, each...); }, arguments);
  };
  try {
    // XNNPACK's tasks can be as small as one pixel, so they are handed out in runs.
    const size_t runs = std::min<size_t>(tasks, size_t{32} * borrowed->threads->count());
    borrowed->threads->for_each(static_cast<tenon::Index>(runs), [&](tenon::Index run, int) {
      for (size_t number = tasks * run / runs; number < tasks * (run + 1) / runs; ++number)
        run_task(number);
    });
  } catch (...) {
    borrowed->fault = std::current_exception();
  }
}

}  // namespace

void on_threads(const tenon::Threads& threads, tenon::FunctionRef<void()> work) {
  Borrowed here{&threads};
  const std::shared_ptr<Borrowed> restore{std::exchange(borrowed, &here),
                                          [](Borrowed* outer) { borrowed = outer; }};
  work();
  if (here.fault) std::rethrow_exception(here.fault);
}

}  // namespace xnnpack

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
[[gnu::visibility("default")]] size_t pthreadpool_get_threads_count(pthreadpool_t pool) {
  if (pool != nullptr || xnnpack::borrowed == nullptr)
    return xnnpack::call_real<size_t>(__func__, pool);
  return xnnpack::borrowed->threads->count();
}

[[gnu::visibility("default")]] void pthreadpool_parallelize_1d(pthreadpool_t pool,
                                                               pthreadpool_task_1d_t task,
                                                               void* context, size_t i,
                                                               uint32_t flags) {
  xnnpack::loop<1>(__func__, pool, task, context, flags, i);
}

[[gnu::visibility("default")]] void pthreadpool_parallelize_1d_tile_1d(
    pthreadpool_t pool, pthreadpool_task_1d_tile_1d_t task, void* context, size_t i, size_t tile_i,
    uint32_t flags) {
  xnnpack::loop<1>(__func__, pool, task, context, flags, i, tile_i);
}

[[gnu::visibility("default")]] void pthreadpool_parallelize_2d(pthreadpool_t pool,
                                                               pthreadpool_task_2d_t task,
                                                               void* context, size_t i, size_t j,
                                                               uint32_t flags) {
  xnnpack::loop<2>(__func__, pool, task, context, flags, i, j);
}

[[gnu::visibility("default")]] void pthreadpool_parallelize_2d_tile_1d(
    pthreadpool_t pool, pthreadpool_task_2d_tile_1d_t task, void* context, size_t i, size_t j,
    size_t tile_j, uint32_t flags) {
  xnnpack::loop<2>(__func__, pool, task, context, flags, i, j, tile_j);
}

[[gnu::visibility("default")]] void pthreadpool_parallelize_2d_tile_2d(
    pthreadpool_t pool, pthreadpool_task_2d_tile_2d_t task, void* context, size_t i, size_t j,
    size_t tile_i, size_t tile_j, uint32_t flags) {
  xnnpack::loop<2>(__func__, pool, task, context, flags, i, j, tile_i, tile_j);
}

[[gnu::visibility("default")]] void pthreadpool_parallelize_3d(pthreadpool_t pool,
                                                               pthreadpool_task_3d_t task,
                                                               void* context, size_t i, size_t j,
                                                               size_t k, uint32_t flags) {
  xnnpack::loop<3>(__func__, pool, task, context, flags, i, j, k);
}

[[gnu::visibility("default")]] void pthreadpool_parallelize_3d_tile_2d(
    pthreadpool_t pool, pthreadpool_task_3d_tile_2d_t task, void* context, size_t i, size_t j,
    size_t k, size_t tile_j, size_t tile_k, uint32_t flags) {
  xnnpack::loop<3>(__func__, pool, task, context, flags, i, j, k, tile_j, tile_k);
}

[[gnu::visibility("default")]] void pthreadpool_parallelize_4d(pthreadpool_t pool,
                                                               pthreadpool_task_4d_t task,
                                                               void* context, size_t i, size_t j,
                                                               size_t k, size_t l, uint32_t flags) {
  xnnpack::loop<4>(__func__, pool, task, context, flags, i, j, k, l);
}

[[gnu::visibility("default")]] void pthreadpool_parallelize_4d_tile_2d(
    pthreadpool_t pool, pthreadpool_task_4d_tile_2d_t task, void* context, size_t i, size_t j,
    size_t k, size_t l, size_t tile_k, size_t tile_l, uint32_t flags) {
  xnnpack::loop<4>(__func__, pool, task, context, flags, i, j, k, l, tile_k, tile_l);
}

[[gnu::visibility("default")]] void pthreadpool_parallelize_5d(pthreadpool_t pool,
                                                               pthreadpool_task_5d_t task,
                                                               void* context, size_t i, size_t j,
                                                               size_t k, size_t l, size_t m,
                                                               uint32_t flags) {
  xnnpack::loop<5>(__func__, pool, task, context, flags, i, j, k, l, m);
}

[[gnu::visibility("default")]] void pthreadpool_parallelize_5d_tile_2d(
    pthreadpool_t pool, pthreadpool_task_5d_tile_2d_t task, void* context, size_t i, size_t j,
    size_t k, size_t l, size_t m, size_t tile_l, size_t tile_m, uint32_t flags) {
  xnnpack::loop<5>(__func__, pool, task, context, flags, i, j, k, l, m, tile_l, tile_m);
}

[[gnu::visibility("default")]] void pthreadpool_parallelize_6d_tile_2d(
    pthreadpool_t pool, pthreadpool_task_6d_tile_2d_t task, void* context, size_t i, size_t j,
    size_t k, size_t l, size_t m, size_t n, size_t tile_m, size_t tile_n, uint32_t flags) {
  xnnpack::loop<6>(__func__, pool, task, context, flags, i, j, k, l, m, n, tile_m, tile_n);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
