#pragma once

#include <tenon/core/function_ref.hpp>

namespace tenon::tests {

// How many times any thread calls `operator new` during `work`.
long allocations_in(FunctionRef<void()> work);

}  // namespace tenon::tests
