// Tensors to and from the arrays of NumPy and DLPack, without a copy.
#pragma once

#include <nanobind/nanobind.h>

#include <tenon/core/tensor.hpp>

namespace tenon::python {

namespace nb = nanobind;

// The tensor is undefined unless the value is a dense, aligned array of one of NumPy's own numeric
// types. The caller keeps the array alive.
Tensor borrow_array(nb::handle value);

// The array keeps the tensor alive. The result is null if NumPy has no such type.
nb::object to_array(Tensor tensor);

// For what `tenon/_values.py` calls `Tensor`.
void define_tensor(nb::module_& module);

// A model's text may not be UTF-8.
nb::str to_text(std::string_view bytes, const char* errors = "backslashreplace");

}  // namespace tenon::python
