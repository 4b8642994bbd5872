// Threads, interrupts and the choice of instructions, as Python sees them.
#include <nanobind/nanobind.h>

#include <chrono>
#include <stdexcept>

#include "runtime/cpu.hpp"
#include "runtime/interrupt.hpp"
#include "runtime/pool.hpp"

namespace covey {

namespace nb = nanobind;
using namespace nb::literals;

void check_interrupt() {
  if (watched_flag != nullptr) {
    if (watched_flag->raised) throw std::runtime_error("The work was stopped.");
    return;
  }
  using Clock = std::chrono::steady_clock;
  thread_local Clock::time_point next_check;
  if (Clock::now() < next_check) return;
  next_check = Clock::now() + std::chrono::milliseconds(50);
  nb::gil_scoped_acquire lock;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

void bind_runtime(nb::module_& module) {
  nb::class_<Pool>(module, "Pool")
      .def(nb::init<int>(), "n_threads"_a)
      .def_prop_ro("size", &Pool::size)
      .def("close", &Pool::close, nb::call_guard<nb::gil_scoped_release>());

  nb::class_<StopFlag>(module, "StopFlag").def(nb::init<>()).def("set", [](StopFlag& flag) {
    flag.raised = true;
  });
  module.def("watch", [](const StopFlag* flag) { watched_flag = flag; }, "flag"_a.none());

  module.def("use_avx2", [](bool wanted) { return avx2_enabled = wanted && has_avx2(); });
}

}  // namespace covey
