#include <ctime>
#include <fstream>
#include <tenon/core/memory_limit.hpp>
#include <tenon/core/thread_pool.hpp>

#include "refusals.hpp"
#include "temporary_folder.hpp"

namespace tenon::tests {
namespace {

TEST_CASE("every task runs once, and no lane twice at a time") {
  for (const int spin_us : {0, 100}) {
    ThreadPool pool{4, std::chrono::microseconds{spin_us}};
    const Threads threads{&pool};
    for (Index tasks = 0; tasks < 150; ++tasks) {
      std::vector<int> runs(tasks);
      std::array<std::atomic<int>, 4> busy{};
      std::atomic<bool> clashed = false;
      threads.for_each(tasks, [&](Index task, int lane) {
        if (++busy.at(lane) > 1) clashed = true;
        ++runs[task];
        --busy.at(lane);
      });
      CHECK(runs == std::vector<int>(tasks, 1));
      CHECK(!clashed);
    }
  }
}

TEST_CASE("loops nest, and a task's error reaches the caller") {
  ThreadPool pool{3};
  const Threads threads{&pool};
  std::atomic<Index> total = 0;
  threads.for_each(7, [&](Index, int) {
    threads.for_ranges(100'001, 1, [&](Index begin, Index end) { total += end - begin; });
  });
  CHECK(total == 700'007);
  CHECK_REFUSED(
      threads.for_each(50, [](Index task, int) { task == 33 ? fail("task 33") : void(); }),
      "task 33");
}

// Elsewhere, `std::clock` counts the time on the wall.
#if defined(__linux__) || defined(__APPLE__)
TEST_CASE("an idle pool sleeps") {
  ThreadPool pool{3, std::chrono::microseconds{200}};
  Threads{&pool}.for_each(3, [](Index, int) {});
  std::this_thread::sleep_for(std::chrono::milliseconds{50});
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(std::chrono::milliseconds{200});
  CHECK(std::clock() - before < CLOCKS_PER_SEC / 20);
}
#endif

TEST_CASE("the default threads and memory limit are those of a real machine") {
  CHECK(detail::usable_cores() >= 1);
  CHECK(detail::usable_cores() <= std::thread::hardware_concurrency());
  CHECK(detail::usable_memory() >= Index{1} << 28);
  CHECK(detail::usable_memory() < Index{1} << 50);
}

#ifdef __linux__
TEST_CASE("the default threads and memory limit respect a cgroup's quotas") {
  const TemporaryFolder root;
  const auto write = [&](const char* name, const char* content) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream{root / name} << content;
  };
  write("a/cpu.max", "350000 100000\n");
  write("a/b/cpu.max", "max 100000\n");
  write("cpu/job/cpu.cfs_quota_us", "50000\n");
  write("cpu/job/cpu.cfs_period_us", "100000\n");
  write("cpu/free/cpu.cfs_quota_us", "-1\n");
  write("cpu/free/cpu.cfs_period_us", "100000\n");
  CHECK(detail::cgroup_cores("0::/a/b\n", root / "") == 3);
  CHECK(detail::cgroup_cores("3:cpuset:/free\n2:cpu,cpuacct:/job\n0::/\n", root / "") == 1);
  CHECK(detail::cgroup_cores("2:cpu:/free\n", root / "") == INT32_MAX);
  CHECK(detail::cgroup_cores("", root / "") == INT32_MAX);
  write("a/memory.max", "4096\n");
  write("a/b/memory.max", "max\n");
  write("memory/job/memory.limit_in_bytes", "8192\n");
  CHECK(detail::cgroup_memory("0::/a/b\n", root / "") == 4096);
  CHECK(detail::cgroup_memory("4:memory:/job\n", root / "") == 8192);
}

TEST_CASE("the default thread count respects the affinity mask") {
  int cores = 0;
  std::thread{[&] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    cores = detail::usable_cores();
  }}.join();
  CHECK(cores == 1);
}
#endif

}  // namespace
}  // namespace tenon::tests
