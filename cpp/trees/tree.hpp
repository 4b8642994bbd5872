// A fitted tree.
//
// Nodes are numbered level by level, so the children of split number k are nodes 2k + 1 and
// 2k + 2. Only splits are stored, in eight bytes each. A split records how many splits come before
// its children; from that follows a child's number among the splits, or among the leaves.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "trees/rule.hpp"

namespace covey {

constexpr size_t kMaxLeaves = size_t{1} << 24;

// From the lowest bit up:
//   16  the threshold; for a categorical split, which of the bins below 16 are in its list
//    1  missing values go right
//    1  the split is categorical
//    2  the left child is a split; the right child is a split
//   24  the number of splits before the left child
//   20  the column
struct Split {
  uint64_t bits;

  uint32_t threshold() const { return static_cast<uint32_t>(bits) & 0xffff; }
  uint32_t missing_right() const { return static_cast<uint32_t>(bits) >> 16 & 1; }
  bool categorical() const { return bits >> 17 & 1; }
  uint32_t child_splits() const { return static_cast<uint32_t>(bits) >> 18 & 3; }
  uint32_t splits_before() const { return static_cast<uint32_t>(bits >> 20) & 0xffffff; }
  uint32_t column() const { return static_cast<uint32_t>(bits >> 44); }

  uint32_t is_above(uint32_t bin) const { return above(bin, threshold(), missing_right()); }
  uint64_t column_only() const { return bits >> 44 << 44; }
  uint64_t children_only() const { return bits >> 18 << 18; }
};

struct Child {
  uint32_t is_split;
  uint32_t split, leaf;  // Its number, as whichever it is.
};

inline Child child_of(Split split, uint32_t number, uint32_t right) {
  const uint32_t before = split.splits_before() + (right & split.child_splits());
  return {split.child_splits() >> right & 1, before, 2 * number + 1 + right - before};
}

// Adds each row's leaf's value to its sum.
template <class Leaf>
void add_looked_up(const double* __restrict values, const Leaf* __restrict leaves, size_t n_rows,
                   double* __restrict sums) {
  size_t row = 0;
  for (; row + 4 <= n_rows; row += 4) {
    const double four[] = {values[leaves[row]], values[leaves[row + 1]], values[leaves[row + 2]],
                           values[leaves[row + 3]]};
    for (size_t i = 0; i < 4; ++i) sums[row + i] += four[i];
  }
  for (; row < n_rows; ++row) sums[row] += values[leaves[row]];
}

struct Tree {
  std::vector<Split> splits;
  std::vector<uint32_t> category_start;  // For each split and one more; empty if none has a list.
  std::vector<uint16_t> categories;

  size_t n_outputs = 1;
  std::vector<double> values;  // Rows of n_outputs.
  // Each leaf's row of `values`, so that the pure leaves of a class can share one. Empty if every
  // leaf has its own.
  std::vector<uint32_t> value_rows;
  std::vector<float> covers;  // The training weight in each leaf.

  std::vector<uint32_t> columns;  // Those that the tree splits on, ascending.
  std::vector<double> gains;      // The total gain of each of them.

  size_t n_leaves() const { return splits.size() + 1; }
  const double* value(size_t leaf) const {
    return &values[(value_rows.empty() ? leaf : value_rows[leaf]) * n_outputs];
  }

  bool goes_right(Split split, uint32_t number, uint16_t bin) const {
    if (!split.categorical()) return split.is_above(bin);
    const bool listed =
        bin < 16 ? (split.threshold() >> bin) & 1
                 : std::binary_search(categories.begin() + category_start[number],
                                      categories.begin() + category_start[number + 1], bin);
    return listed != static_cast<bool>(split.missing_right());
  }

  // Splits are added level by level, left to right.
  void add_split(const Rule& rule, bool left_splits, bool right_splits);
  Rule rule(size_t number) const;
  size_t depth() const;
  size_t n_bytes() const;
};

}  // namespace covey
