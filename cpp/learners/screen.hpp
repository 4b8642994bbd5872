// The histograms by which candidates for derived columns are screened.
#pragma once

#include <cstddef>

namespace covey {

constexpr size_t kScreenBins = 16;

// Adds each row's `terms`, as (rows, terms), to its bin of `sums`, as (bins, terms). A row's bin is
// the number of the kScreenBins - 1 `edges` that its value exceeds, which for NaN is none.
void sum_by_bin(const float* values, const float* edges, const double* terms, size_t n_rows,
                size_t n_terms, double* sums);

}  // namespace covey
