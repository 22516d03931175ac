// The extension module, `tenon._native`.
#include <nanobind/nanobind.h>

#include <tenon/core/build.hpp>

#include "../compat/session_request.hpp"
#include "arrays.hpp"
#include "interruptible.hpp"
#include "sessions.hpp"

namespace tenon::python {
namespace {

// `classes` is a tuple in the order of `ErrorCode`.
void raise_in_python(const std::exception_ptr& thrown, void* classes) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    PyErr_SetObject(
        PyTuple_GetItem(static_cast<PyObject*>(classes), static_cast<int>(error.code())),
        to_text(error.what()).ptr());
  }
}

void define(nb::module_& module) {
  // Sessions in global variables outlive the module at exit.
  nb::set_leak_warnings(false);
  nb::object classes = nb::module_::import_("tenon.errors").attr("_BY_CODE");
  nb::register_exception_translator(raise_in_python, classes.release().ptr());
  module.attr("version") = std::string{version}.c_str();
  module.attr("ort_version") = compat::ort_version;
  module.def("watch_interrupts", InterruptWatch::start);
  define_tensor(module);
  define_requests(module);
  define_sessions(module);
}

}  // namespace
}  // namespace tenon::python

NB_MODULE(_native, module) { tenon::python::define(module); }
