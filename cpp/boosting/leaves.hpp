// Work on a grown tree's leaves.
#pragma once

#include <vector>

#include "binning/table.hpp"
#include "trees/tree.hpp"

namespace covey {

// Adds each row's leaf value to its score.
void add_leaf_values(const Tree& tree, const uint32_t* leaf_of_row, size_t n_rows, double* scores,
                     Pool& pool);

// The same, for a tree whose leaves are yet to be found.
void add_tree(const Tree& tree, const BinnedTable& table, double* scores, Pool& pool);

// Each leaf's weighted quantile of the values of `rows`. Without `weights`, all weigh the same.
std::vector<double> leaf_quantiles(const double* values, const double* weights, Rows rows,
                                   const uint32_t* leaf_of_row, size_t n_leaves, double level,
                                   Pool& pool);

// Clips leaf values that were set after growing, so that the tree obeys `directions` again.
void restore_monotonicity(Tree& tree, const std::vector<int8_t>& directions);

}  // namespace covey
