#pragma once

#include <cstdint>

namespace tenon::detail {

// While it lives, this thread's arithmetic treats denormal floats as zero, if asked to.
class DenormalFlush {
 public:
  explicit DenormalFlush(bool flush) : added_{flush ? flush_bits & ~read() : 0} {
    if (added_ != 0) write(read() | added_);
  }
  ~DenormalFlush() {
    if (added_ != 0) write(read() & ~added_);
  }
  DenormalFlush(const DenormalFlush&) = delete;
  DenormalFlush& operator=(const DenormalFlush&) = delete;

 private:
#if defined(__x86_64__)
  static constexpr std::uint64_t flush_bits = 0x8040;  // MXCSR: flush results, and zero operands
  static std::uint64_t read() { return __builtin_ia32_stmxcsr(); }
  static void write(std::uint64_t flags) { __builtin_ia32_ldmxcsr(static_cast<unsigned>(flags)); }
#elif defined(__aarch64__)
  static constexpr std::uint64_t flush_bits = 1U << 24;  // FPCR.FZ
  static std::uint64_t read() {
    std::uint64_t flags = 0;
    asm volatile("mrs %0, fpcr" : "=r"(flags));
    return flags;
  }
  static void write(std::uint64_t flags) { asm volatile("msr fpcr, %0" : : "r"(flags) : "memory"); }
#else
  static constexpr std::uint64_t flush_bits = 0;
  static std::uint64_t read() { return 0; }
  static void write(std::uint64_t) {}
#endif

  std::uint64_t added_;
};

}  // namespace tenon::detail
