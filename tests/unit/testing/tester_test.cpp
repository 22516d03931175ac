#ifdef __linux__
#include <sys/wait.h>
#endif

#include <csignal>

#include "support.hpp"

namespace tenon::tests {
namespace {

TEST_CASE("the tester notices each way of being wrong") {
  const KernelTester negate = node("Neg").input(floats({2}, {1, 2}));
  CHECK_NOTHROW(negate.expect(floats({2}, {-1, -2})));
  CHECK_REFUSED(negate.expect(floats({2}, {-1, -2.0001F})),
                "element 1 of float32[2]: expected -2.0000999, found -2");
  CHECK_NOTHROW(KernelTester{negate}.within({1e-3}).expect(floats({2}, {-1, -2.0001F})));
  CHECK_REFUSED(KernelTester{negate}.within({HUGE_VAL}).expect(floats({2}, {-1, nan})),
                "expected nan");
  CHECK_REFUSED(negate.expect(floats({1, 2}, {-1, -2})), "has shape [2]");
  CHECK_REFUSED(negate.expect(list({-1, -2})), "is float32");
  CHECK_REFUSED(node("Neg").input(list({1, 2})).expect(list({-1, 2})),
                "element 1 of int64[2] differs");
}

#ifdef __linux__
TEST_CASE("a read past a guarded tensor faults") {
  const Tensor guarded = testing::guarded_copy(noise({3}));
  const pid_t child = fork();
  if (child == 0) {
    std::signal(SIGSEGV, [](int) { _exit(42); });
    const volatile float* values = guarded.view<float>().data();
    _exit(values[3] == 0 ? 0 : 1);
  }
  int status = 0;
  waitpid(child, &status, 0);
  CHECK(WEXITSTATUS(status) == 42);
}
#endif

}  // namespace
}  // namespace tenon::tests
