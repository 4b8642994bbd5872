// The rows that a round's trees grow on.
#pragma once

#include <vector>

#include "binning/table.hpp"

namespace covey {

// Keeps each row with probability `share`; or one row, if no shard would keep any.
std::vector<Row> sample_uniformly(Rows rows, double share, uint64_t seed, const Shard& shard);

// Gradient-based one-side sampling. Keeps about `top_share` of the rows for their large gradients
// and `other_share` at random, and scales the derivatives of those so that sums stay unbiased.
// The derivatives have a row of n_rows for each score.
std::vector<Row> sample_one_side(Rows rows, double top_share, double other_share, uint64_t seed,
                                 double* gradients, double* hessians, size_t n_scores,
                                 size_t n_rows, const Shard& shard, Pool& pool);

}  // namespace covey
