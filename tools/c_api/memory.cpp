// Allocators and descriptions of memory. All memory is the host's.
#include <new>

#include "objects.hpp"

struct OrtArenaCfg {};

namespace tenon::c_api {
namespace {

OrtAllocator& default_allocator() {
  static constexpr std::align_val_t alignment{buffer_alignment};
  static OrtAllocator allocator = [] {
    OrtAllocator made{};
    made.version = 17;  // the last that has only these three functions
    made.Alloc = [](OrtAllocator*, std::size_t size) {
      return size > PTRDIFF_MAX ? nullptr : ::operator new(size, alignment, std::nothrow);
    };
    made.Free = [](OrtAllocator*, void* memory) { ::operator delete(memory, alignment); };
    made.Info = [](const OrtAllocator*) { return &host_memory(); };
    return made;
  }();
  return allocator;
}

void define_allocators(OrtApi& api) {
  define(api.GetAllocatorWithDefaultOptions,
         [](OrtAllocator*& out) { out = &default_allocator(); });
  define(api.CreateAllocator, [](const OrtSession&, const OrtMemoryInfo&, OrtAllocator*& out) {
    out = &default_allocator();
  });
  api.ReleaseAllocator = [](OrtAllocator*) {};
  define(api.AllocatorAlloc, [](OrtAllocator& allocator, std::size_t size, void*& out) {
    out = allocate<std::byte>(allocator, size).release();
  });
  define(api.AllocatorFree,
         [](OrtAllocator& allocator, void* memory) { allocator.Free(&allocator, memory); });
  define(api.AllocatorGetInfo, [](const OrtAllocator& allocator, const OrtMemoryInfo*& out) {
    out = allocator.Info(&allocator);
  });

  // A session plans its own arena.
  define(api.CreateArenaCfg,
         [](std::size_t, int, int, int, OrtArenaCfg*& out) { out = new OrtArenaCfg; });
  define(api.CreateArenaCfgV2,
         [](auto, auto, std::size_t, OrtArenaCfg*& out) { out = new OrtArenaCfg; });
  define_release(api.ReleaseArenaCfg);
  accept(api.CreateAndRegisterAllocator);
}

}  // namespace

const OrtMemoryInfo& host_memory() {
  static constexpr OrtMemoryInfo info;
  return info;
}

void define_memory(OrtApi& api) {
  define_allocators(api);
  define(api.CreateCpuMemoryInfo,
         [](OrtAllocatorType allocator, OrtMemType memory, OrtMemoryInfo*& out) {
           out = new OrtMemoryInfo{allocator, memory};
         });
  define(api.CreateMemoryInfo, [](std::string_view name, OrtAllocatorType allocator, int id,
                                  OrtMemType memory, OrtMemoryInfo*& out) {
    if (name != "Cpu")
      fail(ErrorCode::unsupported, "expected memory named 'Cpu', found ", Quoted{name});
    out = new OrtMemoryInfo{allocator, memory, id};
  });
  define_release(api.ReleaseMemoryInfo);
  define(api.CompareMemoryInfo, [](const OrtMemoryInfo& a, const OrtMemoryInfo& b, int& out) {
    out = a.allocator == b.allocator && a.memory == b.memory && a.id == b.id ? 0 : -1;
  });
  define(api.MemoryInfoGetName, [](const OrtMemoryInfo&, const char*& out) { out = "Cpu"; });
  define(api.MemoryInfoGetId, [](const OrtMemoryInfo& info, int& out) { out = info.id; });
  define(api.MemoryInfoGetMemType,
         [](const OrtMemoryInfo& info, OrtMemType& out) { out = info.memory; });
  define(api.MemoryInfoGetType,
         [](const OrtMemoryInfo& info, OrtAllocatorType& out) { out = info.allocator; });
  api.MemoryInfoGetDeviceType = [](const OrtMemoryInfo*, OrtMemoryInfoDeviceType* out) noexcept {
    *out = OrtMemoryInfoDeviceType_CPU;
  };
}

}  // namespace tenon::c_api
