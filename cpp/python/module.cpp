#include <nanobind/nanobind.h>

namespace covey {
void bind_runtime(nanobind::module_& module);
}  // namespace covey

NB_MODULE(_kernel, module) {
  module.doc() = "The hot loops of covey. Private.";
  covey::bind_runtime(module);
}
