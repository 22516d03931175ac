// Replaces every form of `operator new` and `operator delete`, to count the calls or make them
// fail.
#include "allocations.hpp"

#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <cstdlib>
#include <new>

namespace {

std::atomic<long> count = 0;
std::atomic<long> live = 0;
std::atomic<long> first_failing = LONG_MAX;
std::atomic<long> last_failing = LONG_MAX;

// A stronger order would hide races from ThreadSanitizer.
constexpr auto relaxed = std::memory_order_relaxed;

void* try_allocate(std::size_t bytes, std::align_val_t alignment = std::align_val_t{16}) {
  const long number = count.fetch_add(1, relaxed);
  if (number >= first_failing.load(relaxed) && number <= last_failing.load(relaxed)) return nullptr;
  void* memory = nullptr;
  const std::size_t boundary = std::max(static_cast<std::size_t>(alignment), sizeof memory);
  if (posix_memalign(&memory, boundary, std::max<std::size_t>(bytes, 1)) != 0) return nullptr;
  live.fetch_add(static_cast<long>(malloc_usable_size(memory)), relaxed);
  return memory;
}

void release(void* memory) {
  live.fetch_sub(static_cast<long>(malloc_usable_size(memory)), relaxed);
  std::free(memory);
}

void* or_throw(void* memory) { return memory != nullptr ? memory : throw std::bad_alloc{}; }

}  // namespace

long tenon::tests::allocations_in(FunctionRef<void()> work) {
  const long before = count;
  work();
  return count - before;
}

long tenon::tests::live_bytes() { return live; }

bool tenon::tests::with_failing_allocation(long number, bool lasting, FunctionRef<void()> work) {
  struct Restore {
    ~Restore() { first_failing = LONG_MAX; }
  } const restore;
  first_failing = count + number;
  last_failing = lasting ? LONG_MAX : first_failing.load();
  work();
  return count > first_failing;
}

// NOLINTBEGIN(readability-named-parameter,readability-inconsistent-declaration-parameter-name)
void* operator new(std::size_t bytes) { return or_throw(try_allocate(bytes)); }
void* operator new(std::size_t bytes, std::align_val_t to) {
  return or_throw(try_allocate(bytes, to));
}
void* operator new(std::size_t bytes, const std::nothrow_t&) noexcept {
  return try_allocate(bytes);
}
void* operator new(std::size_t bytes, std::align_val_t to, const std::nothrow_t&) noexcept {
  return try_allocate(bytes, to);
}
void operator delete(void* memory) noexcept { release(memory); }
void operator delete(void* memory, std::size_t) noexcept { release(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { release(memory); }
void operator delete(void* memory, std::size_t, std::align_val_t) noexcept { release(memory); }
// NOLINTEND(readability-named-parameter,readability-inconsistent-declaration-parameter-name)
