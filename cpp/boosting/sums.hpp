// Sums over the rows of all shards, which do not depend on the rows' order or on who has them.
#pragma once

#include <vector>

#include "runtime/shard.hpp"

namespace covey {

// Sums the values of each code, or all if `codes` is null. A sum with a term that is not finite is
// infinite, or NaN.
std::vector<double> sums_by_code(const double* values, const int32_t* codes, size_t n_values,
                                 size_t n_codes, const Shard& shard);

}  // namespace covey
