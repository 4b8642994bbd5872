#pragma once

#include <cstdint>
#include <vector>

#include "gradient/objective.hpp"
#include "trees/grower.hpp"

namespace covey {

struct GradientOptions {
  Limits limits;
  bool symmetric = false;
  bool random_thresholds = false;
  Penalties penalties;
  double max_step = INFINITY;  // A Newton step on a nearly flat loss is cut to this.
  double min_hessian = 0;
  double min_gain = 0;
  double category_smoothing = 0;
  double category_cost = 0;  // For each level, in units of what one random split gains.
  double share_per_tree = 1, share_per_split = 1;  // Of the columns.
  std::vector<int8_t> directions;                  // Monotonic constraints; may be empty.
  // Ascending sets of columns. If there are any, the splits of each path lie within one of them.
  std::vector<std::vector<uint32_t>> interactions;

  int direction(uint32_t column) const { return directions.empty() ? 0 : directions[column]; }
};

}  // namespace covey
