// What `InferenceSession`, `IOBinding` and `diff` are built on.
#pragma once

#include <nanobind/nanobind.h>

namespace tenon::python {

void define_requests(nanobind::module_& module);
void define_sessions(nanobind::module_& module);

}  // namespace tenon::python
