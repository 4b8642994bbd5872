// Keeps a tree's prediction monotone in some columns, by scikit-learn's rule. A split on such a
// column must leave its sides' means in order, and within the node's bounds. The point midway
// between them then bounds all that grows on either side, and each leaf is clipped to its bounds.
// The clipping alone makes the order exact, however the search has rounded.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "impurity/node_targets.hpp"
#include "trees/grower.hpp"

namespace covey {

class Monotone {
 public:
  // `directions` has -1, 0 or 1 for each column, or is empty.
  explicit Monotone(std::vector<int8_t> directions) : directions_(std::move(directions)) {}

  int direction(uint32_t column) const { return directions_.empty() ? 0 : directions_[column]; }

  bool allows(const Node& node, int direction, SideMeans means) const {
    const double lower = direction > 0 ? means.left : means.right;
    const double upper = direction > 0 ? means.right : means.left;
    // A mean that lies on a bound is within it, whichever way it was rounded.
    const double slack = 1e-9 * (upper - lower);
    const Bounds own = bounds_[node.id];
    return lower <= upper && lower + slack >= own.low && upper - slack <= own.high;
  }

  void descend(const Node& parent, const Node& left, const Node& right,
               const NodeTargets& targets) {
    if (directions_.empty()) return;
    const Bounds own = bounds_[parent.id];
    bounds_.resize(right.id + 1, own);
    // Missing values stand outside the order, so parting them from the rest bounds nothing.
    const int sign = parent.rule.threshold == 0 ? 0 : directions_[parent.rule.column];
    if (sign == 0) return;
    const double middle = own.clip(targets.mean(left.rows) / 2 + targets.mean(right.rows) / 2);
    bounds_[(sign > 0 ? left : right).id].high = middle;
    bounds_[(sign > 0 ? right : left).id].low = middle;
  }

  // Of two classes, the second's share is clipped, and the first has the rest.
  void clip(const std::vector<const Node*>& leaves, Tree& tree) const {
    if (directions_.empty()) return;
    std::vector<double> values;
    values.reserve(leaves.size() * tree.n_outputs);
    for (size_t leaf = 0; leaf < leaves.size(); ++leaf) {
      const double value = bounds_[leaves[leaf]->id].clip(tree.value(leaf)[tree.n_outputs - 1]);
      if (tree.n_outputs == 2) values.push_back(1 - value);
      values.push_back(value);
    }
    tree.values = std::move(values);
    tree.value_rows = {};
  }

 private:
  struct Bounds {
    double low = -INFINITY, high = INFINITY;
    double clip(double value) const { return std::min(std::max(value, low), high); }
  };

  std::vector<int8_t> directions_;
  std::vector<Bounds> bounds_{Bounds{}};  // By node.
};

}  // namespace covey
