#include <nanobind/nanobind.h>

namespace covey {
void bind_runtime(nanobind::module_& module);
void bind_resampling(nanobind::module_& module);
}  // namespace covey

NB_MODULE(_kernel, module) {
  module.doc() = "The hot loops of covey. Private.";
  covey::bind_runtime(module);
  covey::bind_resampling(module);
}
