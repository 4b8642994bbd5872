// A quick estimate of Shapley values, for sums of more trees than TreeSHAP has time for.
#pragma once

#include "explain/shapley.hpp"

namespace covey {

// As `shapley_values`, but each tree learns the columns in just one order: that of the row's own
// path (Saabas, 2014). A split's column gets the change in the mean from its node to the child.
void path_values(const TreeSet& set, const RawTable& raw, Sources sources, double* base,
                 double* values, int n_threads);

}  // namespace covey
