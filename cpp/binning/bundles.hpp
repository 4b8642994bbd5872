// Exclusive feature bundling: sparse columns that are never non-zero in the same row can share one
// byte a row. No conflict is tolerated, so bundling changes the speed and not the model.
#pragma once

#include <vector>

#include "binning/table.hpp"

namespace covey {

// Moves columns out of `sparse` into bundles, where a bundle is full enough to beat their lists.
std::vector<std::vector<uint32_t>> take_bundles(const BinnedTable& table,
                                                std::vector<uint32_t>& sparse);

}  // namespace covey
