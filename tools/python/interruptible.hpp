// Lets other Python threads go on during long work, and Ctrl-C stop it.
#pragma once

#include <nanobind/nanobind.h>

#include <atomic>
#include <csignal>
#include <tenon/core/budget.hpp>

namespace tenon::python {

namespace nb = nanobind;

// Python's SIGINT handler only leaves a note for the interpreter. While this object lives, the
// signal also sets a cancel flag. That happens only on the main thread, and only if Python would
// raise KeyboardInterrupt: a program with a handler of its own expects the run to finish.
class InterruptWatch {
 public:
  explicit InterruptWatch(CancelFlag& flag) : flag_{flag}, is_armed_{would_interrupt()} {
    if (!is_armed_) return;
    watched_ = &flag;
    struct sigaction ours {};
    ours.sa_handler = on_interrupt;
    ours.sa_flags = SA_ONSTACK;
    sigaction(SIGINT, &ours, &theirs_);
  }

  ~InterruptWatch() {
    if (!is_armed_) return;
    sigaction(SIGINT, &theirs_, nullptr);
    watched_ = nullptr;
    // The flag may be the caller's `terminate`.
    if (has_set_flag_.exchange(false)) flag_ = false;
  }

  InterruptWatch(const InterruptWatch&) = delete;
  InterruptWatch& operator=(const InterruptWatch&) = delete;

  // Call it at import, and in the child of a fork, whose one thread becomes the main one.
  static void start(unsigned long main_thread) {
    const nb::module_ signal = nb::module_::import_("_signal");
    main_thread_ = main_thread;
    get_handler_ = nb::object{signal.attr("getsignal")}.release();
    default_handler_ = nb::object{signal.attr("default_int_handler")}.release();
  }

 private:
  static bool would_interrupt() {
    return PyThread_get_thread_ident() == main_thread_ && watched_ == nullptr &&
           get_handler_(SIGINT).is(default_handler_);
  }

  static void on_interrupt(int /*signal*/) {
    if (CancelFlag* flag = watched_; flag != nullptr && !flag->exchange(true)) has_set_flag_ = true;
    PyErr_SetInterruptEx(SIGINT);
  }

  static inline unsigned long main_thread_ = 0;
  static inline nb::handle get_handler_;
  static inline nb::handle default_handler_;
  static inline std::atomic<CancelFlag*> watched_ = nullptr;
  static inline std::atomic<bool> has_set_flag_ = false;

  CancelFlag& flag_;
  bool is_armed_;
  struct sigaction theirs_ {};
};

// `work` takes the options of its run, and must touch no Python object. `terminate` may be null.
template <class Work>
auto without_gil(CancelFlag* terminate, const Work& work) {
  CancelFlag own = false;
  CancelFlag& flag = terminate == nullptr ? own : *terminate;
  try {
    const InterruptWatch watch{flag};
    const nb::gil_scoped_release released;
    return work(RunOptions{&flag});
  } catch (const Cancelled&) {
    if (PyErr_CheckSignals() != 0) throw nb::python_error{};
    throw;
  }
}

}  // namespace tenon::python
