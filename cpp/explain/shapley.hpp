// Exact Shapley values of a sum of trees (TreeSHAP; Lundberg et al., 2020).
#pragma once

#include "trees/tree_set.hpp"

namespace covey {

// The user's column that each of the trees' columns was made from. Those of one source are told or
// withheld together.
struct Sources {
  const uint32_t* of_column;
  size_t size;
};

// A tree that is not told a column's value goes both ways at its splits, in proportion to the
// training weight. Adds to `base` the n_outputs sums that follow if no value is told, and writes to
// `values` each source's share in the rest, as (rows, sources, outputs).
void shapley_values(const TreeSet& set, const RawTable& raw, Sources sources, double* base,
                    double* values, int n_threads);

}  // namespace covey
