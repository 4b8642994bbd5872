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

struct Split {
  // For a categorical split, which of the bins below 16 are in its list.
  uint64_t threshold : 16;
  uint64_t column : 20;
  uint64_t missing_right : 1;
  uint64_t categorical : 1;
  uint64_t child_splits : 2;  // Bit 0: the left child is a split. Bit 1: the right child is.
  uint64_t splits_before : 24;
};

struct Child {
  uint32_t is_split;
  uint32_t split, leaf;  // Its number, as whichever it is.
};

// All that a split knows of its children, in a word that vector loops can hold.
inline uint32_t link_of(Split split) {
  return static_cast<uint32_t>(split.splits_before << 2 | split.child_splits);
}

inline Child child_of(uint32_t link, uint32_t number, uint32_t right) {
  const uint32_t before = (link >> 2) + (right & link);
  return {(link >> right) & 1, before, 2 * number + 1 + right - before};
}

inline Child child_of(Split split, uint32_t number, uint32_t right) {
  return child_of(link_of(split), number, right);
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
    const auto threshold = static_cast<uint16_t>(split.threshold);
    if (!split.categorical) return above<uint16_t>(bin, threshold, split.missing_right);
    const bool listed =
        bin < 16 ? (threshold >> bin) & 1
                 : std::binary_search(categories.begin() + category_start[number],
                                      categories.begin() + category_start[number + 1], bin);
    return listed != static_cast<bool>(split.missing_right);
  }

  // Splits are added level by level, left to right.
  void add_split(const Rule& rule, bool left_splits, bool right_splits);
  Rule rule(size_t number) const;
  size_t depth() const;
  size_t n_bytes() const;
};

}  // namespace covey
