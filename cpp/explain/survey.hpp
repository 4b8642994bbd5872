// A walk along all edges of a tree, and what it shows before any row is looked at.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "explain/shapley.hpp"

namespace covey {

// Calls enter(split number, right, child, level) on the way down each edge, where the root's edges
// have level 1, and leave with the same on the way back. It keeps its own stack, for any depth.
template <class Enter, class Leave>
void for_each_edge(const Tree& tree, const Enter& enter, const Leave& leave) {
  if (tree.splits.empty()) return;
  std::vector<std::pair<uint32_t, uint32_t>> path{{0, 0}};
  for (bool is_going_down = true; !path.empty();) {
    const auto [number, right] = path.back();
    const Child child = child_of(tree.splits[number], number, right);
    if (is_going_down) enter(number, right, child, path.size());
    if (is_going_down && child.is_split) {
      path.emplace_back(child.split, 0);
      continue;
    }
    leave(number, right, child, path.size());
    is_going_down = right == 0;
    if (is_going_down) {
      path.back().second = 1;
    } else {
      path.pop_back();
    }
  }
}

// What all rows share of a tree.
struct Survey {
  std::vector<double> split_covers, means;
  size_t depth = 0, n_points = 0;

  double cover(const Tree& tree, Child child) const {
    if (child.is_split) return split_covers[child.split];
    const float cover = tree.covers[child.leaf];
    return cover > 0 && std::isfinite(cover) ? cover : 0;
  }

  // Of a split's weight. Weights that were too small to store leave no reason to favour a side.
  double share(const Tree& tree, uint32_t number, Child child) const {
    return split_covers[number] > 0 ? cover(tree, child) / split_covers[number] : 0.5;
  }

  // `uses` has a zero for each source, and is left so.
  Survey(const Tree& tree, Sources sources, std::vector<uint32_t>& uses)
      : split_covers(tree.splits.size()), means(tree.value(0), tree.value(0) + tree.n_outputs) {
    size_t n_columns = 0;
    for_each_edge(
        tree,
        [&](uint32_t number, uint32_t, Child, size_t level) {
          n_columns += uses[sources.of_column[tree.splits[number].column()]]++ == 0;
          depth = std::max(depth, level);
          n_points = std::max(n_points, (n_columns + 1) / 2);
        },
        [&](uint32_t number, uint32_t, Child child, size_t) {
          n_columns -= --uses[sources.of_column[tree.splits[number].column()]] == 0;
          split_covers[number] += cover(tree, child);
        });
    std::vector<double> reached(depth + 1, 1);
    for_each_edge(
        tree,
        [&](uint32_t number, uint32_t, Child child, size_t level) {
          reached[level] = reached[level - 1] * share(tree, number, child);
          for (size_t k = 0; k < tree.n_outputs && !child.is_split; ++k) {
            means[k] += reached[level] * (tree.value(child.leaf)[k] - tree.value(0)[k]);
          }
        },
        [](uint32_t, uint32_t, Child, size_t) {});
  }
};

}  // namespace covey
