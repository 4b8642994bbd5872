#include <nanobind/nanobind.h>

namespace covey {
void bind_runtime(nanobind::module_& module);
void bind_binning(nanobind::module_& module);
void bind_shards(nanobind::module_& module);
void bind_trees(nanobind::module_& module);
void bind_growers(nanobind::module_& module);
void bind_boosting(nanobind::module_& module);
void bind_resampling(nanobind::module_& module);
void bind_rows(nanobind::module_& module);
void bind_learners(nanobind::module_& module);
void bind_explain(nanobind::module_& module);
void bind_fingerprint(nanobind::module_& module);
}  // namespace covey

NB_MODULE(_kernel, module) {
  module.doc() = "The hot loops of covey. Private.";
  // Python need not free a model that is alive at exit, which nanobind would report as a leak.
  nanobind::set_leak_warnings(false);
  covey::bind_runtime(module);
  covey::bind_binning(module);
  covey::bind_shards(module);
  covey::bind_trees(module);
  covey::bind_growers(module);
  covey::bind_boosting(module);
  covey::bind_resampling(module);
  covey::bind_rows(module);
  covey::bind_learners(module);
  covey::bind_explain(module);
  covey::bind_fingerprint(module);
}
