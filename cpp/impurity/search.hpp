// Trees that lower an impurity: single trees, forests and AdaBoost's members.
#pragma once

#include <vector>

#include "impurity/node_targets.hpp"
#include "trees/grower.hpp"

namespace covey {

struct ImpurityOptions {
  Limits limits;
  size_t columns_per_split = SIZE_MAX;
  bool random_thresholds = false;
  // The next three are relative to the tree's total weight.
  double min_leaf_weight = 0;
  double min_gain = 0;
  double pruning_cost = 0;
  // The monotonic constraint of each column, or empty. It needs one output, or two classes.
  std::vector<int8_t> directions;
};

// Grows a tree on the rows of positive weight, splitting only on `columns`, which are informative.
Tree grow_impurity_tree(const BinnedTable& table, const Targets& targets, const double* weights,
                        std::vector<uint32_t> columns, const ImpurityOptions& options,
                        uint64_t seed);

}  // namespace covey
