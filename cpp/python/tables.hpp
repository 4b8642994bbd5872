// Arguments that several parts of the tree engine take from Python.
#pragma once

#include <algorithm>
#include <vector>

#include "binning/table.hpp"
#include "python/arrays.hpp"
#include "runtime/require.hpp"
#include "trees/tree.hpp"

namespace covey {

using Unlocked = nb::call_guard<nb::gil_scoped_release>;

// A RawTable, and the arrays that it points into.
struct HeldTable {
  RawTable raw;
  std::vector<nb::ndarray<nb::ro, nb::device::cpu>> arrays;
};

inline void require_rows(const Shard& shard, size_t n_rows) {
  require(shard.is_whole() || n_rows <= shard.n_positions, "Each row needs a position.");
}

inline void require_same_bins(const Tree& tree, const BinnedTable& table) {
  require(tree.columns.empty() || tree.columns.back() < table.columns.size(), "No such column.");
  for (size_t number = 0; number + 1 < tree.category_start.size(); ++number) {
    const uint32_t end = tree.category_start[number + 1];
    require(end == tree.category_start[number] ||
                tree.categories[end - 1] < table.binning->n_bins(tree.splits[number].column()),
            "No such level.");
  }
}

inline Rows checked_rows(const Input<Row>& rows, size_t n_rows) {
  const Rows all{rows.data(), rows.size()};
  uint32_t out_of_order = all.size > 0 && all[all.size - 1] >= n_rows;
  for (size_t i = 1; i < all.size; ++i) out_of_order |= all[i - 1] >= all[i];
  require(!out_of_order, "Row numbers must ascend, within the table.");
  return all;
}

}  // namespace covey
