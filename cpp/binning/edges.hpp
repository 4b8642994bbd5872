// Chooses the edges of the bins from a sample of the rows.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "binning/binning.hpp"
#include "runtime/pool.hpp"

namespace covey {

struct BinningOptions {
  uint32_t max_bins = 255;  // Without the missing bin.
  // Gives a column that is mostly zero fewer bins, so that a histogram's size follows the number
  // of non-zeros and not the number of columns.
  bool coarsen_sparse = false;
};

struct FoundBinning {
  std::shared_ptr<Binning> binning;
  std::vector<double> nonzero_share;  // In the sample, for each column.
};

// A value, and the number of rows that have it.
struct Run {
  Key key;
  size_t count;
};

// The rows whose values decide the edges.
std::vector<uint32_t> rows_for_edges(size_t n_rows, uint32_t max_bins);

// `n_levels` has the number of levels of each categorical column, and -1 for the other columns.
// The result depends on the values alone, not on their container.
//
// A column that is constant in those rows gets its edges from all rows. So if `raw` has only those
// rows, `tallies` must have such a column's runs in the whole table.
FoundBinning find_binning(const RawTable& raw, const std::vector<int64_t>& n_levels,
                          const BinningOptions& options, Pool& pool,
                          const std::map<uint32_t, std::vector<Run>>& tallies = {});

}  // namespace covey
