// Copies a binned table's columns into row-major tiles.
#pragma once

#include "binning/table.hpp"

namespace covey {

enum class SparseTiles { kNone, kLists, kBundlesAndLists };

// Only gradient histograms read sparse columns by row, so forests ask for none of their tiles.
void add_tiles(BinnedTable& table, SparseTiles sparse_tiles, Pool& pool);

}  // namespace covey
