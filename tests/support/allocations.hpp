#pragma once

#include <tenon/core/function_ref.hpp>

namespace tenon::tests {

// How many times any thread calls `operator new` during `work`.
long allocations_in(FunctionRef<void()> work);

// What `operator new` has given and `operator delete` has not taken back.
long live_bytes();

// Makes one call of `operator new` fail, counting from zero, or that and all that follow it.
// Returns false if `work` did not get that far.
bool with_failing_allocation(long number, bool lasting, FunctionRef<void()> work);

}  // namespace tenon::tests
