// Replaces every form of `operator new` and `operator delete`, to count the calls or make them
// fail.
#include "allocations.hpp"

#include <algorithm>
#include <atomic>
#include <climits>
#include <cstdlib>
#include <new>

#ifdef __APPLE__
#include <malloc/malloc.h>
#else
#include <malloc.h>
#endif

namespace {

std::atomic<long> count = 0;
std::atomic<long> live = 0;
std::atomic<long> first_failing = LONG_MAX;
std::atomic<long> last_failing = LONG_MAX;

// A stronger order would hide races from ThreadSanitizer.
constexpr auto relaxed = std::memory_order_relaxed;

// What the forms without an alignment pass.
constexpr std::align_val_t plain{0};

#ifdef _WIN32
// A plug-in allocates with the C library, and may free what this program has allocated.
void* allocate(std::size_t bytes, std::size_t boundary) {
  return boundary == 0 ? std::malloc(bytes) : _aligned_malloc(bytes, boundary);
}
std::size_t size_of(void* memory, std::size_t boundary) {
  // The block's own address is stored in front of an aligned one.
  return _msize(boundary == 0 ? memory : static_cast<void**>(memory)[-1]);
}
void deallocate(void* memory, std::size_t boundary) {
  boundary == 0 ? std::free(memory) : _aligned_free(memory);
}
#else
void* allocate(std::size_t bytes, std::size_t boundary) {
  void* memory = nullptr;
  return posix_memalign(&memory, std::max<std::size_t>(boundary, 16), bytes) == 0 ? memory
                                                                                  : nullptr;
}
std::size_t size_of(void* memory, std::size_t /*boundary*/) {
#ifdef __APPLE__
  return malloc_size(memory);
#else
  return malloc_usable_size(memory);
#endif
}
void deallocate(void* memory, std::size_t /*boundary*/) { std::free(memory); }
#endif

void* try_allocate(std::size_t bytes, std::align_val_t alignment = plain) {
  const long number = count.fetch_add(1, relaxed);
  if (number >= first_failing.load(relaxed) && number <= last_failing.load(relaxed)) return nullptr;
  const auto boundary = static_cast<std::size_t>(alignment);
  void* memory = allocate(std::max<std::size_t>(bytes, 1), boundary);
  if (memory != nullptr) live.fetch_add(static_cast<long>(size_of(memory, boundary)), relaxed);
  return memory;
}

void release(void* memory, std::align_val_t alignment = plain) {
  if (memory == nullptr) return;
  const auto boundary = static_cast<std::size_t>(alignment);
  live.fetch_sub(static_cast<long>(size_of(memory, boundary)), relaxed);
  deallocate(memory, boundary);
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
void operator delete(void* memory, std::align_val_t to) noexcept { release(memory, to); }
void operator delete(void* memory, std::size_t, std::align_val_t to) noexcept {
  release(memory, to);
}
// NOLINTEND(readability-named-parameter,readability-inconsistent-declaration-parameter-name)
