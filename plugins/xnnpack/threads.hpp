// Runs XNNPACK's parallel loops on a session's threads.
#pragma once

#include <tenon/core/threads.hpp>

namespace xnnpack {

// While `work` runs, XNNPACK's loops over a null pool go to `threads`. If one is cancelled, the
// rest are skipped, and the exception comes out here.
void on_threads(const tenon::Threads& threads, tenon::FunctionRef<void()> work);

}  // namespace xnnpack
