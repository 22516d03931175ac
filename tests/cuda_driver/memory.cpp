#include "memory.hpp"

#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>

namespace test_driver {
namespace {

constexpr size_t page = 65536;

size_t whole_pages(size_t size) { return (size + page - 1) / page * page; }

char* reserve(size_t size) {
  return static_cast<char*>(mmap(nullptr, whole_pages(size) + page, PROT_NONE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
}

// A float4 must be aligned, so up to 12 bytes lie between the end and the guard.
size_t slack(size_t size) { return (whole_pages(size) - size) / 16 * 16; }

std::map<CUdeviceptr, Allocation> allocations;

}  // namespace

void misuse(const char* what) {
  std::fprintf(stderr, "the test driver: %s\n", what);
  std::abort();
}

CUdeviceptr allocate(size_t size) {
  if (size > size_t{4} << 30) return 0;
  char* pages = reserve(size);
  mprotect(pages, whole_pages(size), PROT_READ | PROT_WRITE);
  std::memset(pages + slack(size), 0xff, size);
  const auto address = reinterpret_cast<CUdeviceptr>(reserve(size));
  allocations[address] = {address, size, pages + slack(size)};
  return address;
}

// Its address is never given out again, so a later use of it is noticed.
void release(CUdeviceptr address) {
  const auto found = allocations.find(address);
  if (found == allocations.end()) misuse("memory is freed that is not allocated");
  munmap(found->second.bytes - slack(found->second.size), whole_pages(found->second.size) + page);
  allocations.erase(found);
}

std::optional<Allocation> allocation_at(CUdeviceptr address) {
  const auto after = allocations.upper_bound(address);
  if (after == allocations.begin()) return {};
  const Allocation& found = std::prev(after)->second;
  return address < found.address + found.size ? std::optional{found} : std::nullopt;
}

char* reach(CUdeviceptr address, size_t size) {
  const std::optional<Allocation> found = allocation_at(address);
  if (!found || address + size > found->address + found->size)
    misuse("work uses memory that is not allocated");
  return found->bytes + (address - found->address);
}

}  // namespace test_driver
