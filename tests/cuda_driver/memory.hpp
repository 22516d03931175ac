// Device memory. Its addresses are in pages that the host cannot read, and stand for others, which
// start as NaNs and end at a guard page.
#pragma once

#include <cuda.h>

#include <optional>

namespace test_driver {

struct Allocation {
  CUdeviceptr address;
  size_t size;
  char* bytes;
};

// Ends the process, since a GPU would do something unforeseeable.
[[noreturn]] void misuse(const char* what);

// Zero if there is not so much.
CUdeviceptr allocate(size_t size);
void release(CUdeviceptr address);
std::optional<Allocation> allocation_at(CUdeviceptr address);
char* reach(CUdeviceptr address, size_t size);

}  // namespace test_driver
