#include "boosting/leaves.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/require.hpp"
#include "trees/table_leaves.hpp"

namespace covey {
namespace {

constexpr size_t kBlock = 8192;

struct Weighted {
  double value, weight;
};

// The least value with at least `level` of the weight at or below it; where that share is met
// exactly, midway to the next value. Halving the range at each step keeps the time linear.
double quantile(Weighted* begin, Weighted* end, double level) {
  const auto by_value = [](const Weighted& a, const Weighted& b) { return a.value < b.value; };
  const auto weigh = [](const Weighted* first, const Weighted* last) {
    return std::accumulate(first, last, 0.0, [](double sum, auto row) { return sum + row.weight; });
  };
  const double total = weigh(begin, end), slack = 1e-12 * total;
  double wanted = level * total;
  Weighted* last = end;
  while (last - begin > 1) {
    Weighted* middle = begin + (last - begin) / 2;
    std::nth_element(begin, middle, last, by_value);
    const double below = weigh(begin, middle);
    if (below >= wanted - slack) {
      last = middle;
    } else {
      begin = middle;
      wanted -= below;
    }
  }
  if (last == end || begin->weight > wanted + slack) return begin->value;
  return begin->value / 2 + std::min_element(last, end, by_value)->value / 2;
}

}  // namespace

void add_leaf_values(const Tree& tree, const uint32_t* leaf_of_row, size_t n_rows, double* scores,
                     Pool& pool) {
  pool.run_blocks(n_rows, kBlock, [&](size_t begin, size_t end, int) {
    const uint32_t last = vectorized([&] {
      uint32_t most = 0;
      for (size_t row = begin; row < end; ++row) most = std::max(most, leaf_of_row[row]);
      return most;
    });
    require(last < tree.values.size(), "The tree has no such leaf.");
    add_looked_up(tree.values.data(), leaf_of_row + begin, end - begin, scores + begin);
  });
}

void add_tree(const Tree& tree, const BinnedTable& table, double* scores, Pool& pool) {
  require(tree.values.size() == tree.n_leaves(), "Each leaf needs one value of its own.");
  std::vector<TableLeaves> finders;
  for (int thread = 0; thread < pool.size(); ++thread) finders.emplace_back(table);
  Buffer<uint32_t> leaves(table.n_rows);
  pool.run_blocks(table.n_rows, kBlock, [&](size_t begin, size_t end, int thread) {
    finders[thread].find(tree, begin, end, leaves.data());
    add_looked_up(tree.values.data(), &leaves[begin], end - begin, scores + begin);
  });
}

std::vector<double> leaf_quantiles(const double* values, const double* weights, Rows rows,
                                   const uint32_t* leaf_of_row, size_t n_leaves, double level,
                                   Pool& pool) {
  std::vector<size_t> start(n_leaves + 2);
  for (Row row : rows) {
    require(leaf_of_row[row] < n_leaves && !std::isnan(values[row]), "A row has no leaf or value.");
    ++start[leaf_of_row[row] + 2];
  }
  std::partial_sum(start.begin(), start.end(), start.begin());
  Buffer<Weighted> by_leaf(rows.size);
  for (Row row : rows) {
    by_leaf[start[leaf_of_row[row] + 1]++] = {values[row], weights != nullptr ? weights[row] : 1};
  }
  std::vector<double> quantiles(n_leaves);
  const auto find = [&](size_t leaf, int) {
    if (start[leaf] == start[leaf + 1]) return;
    quantiles[leaf] =
        quantile(by_leaf.data() + start[leaf], by_leaf.data() + start[leaf + 1], level);
  };
  pool.run(n_leaves, find, rows.size > 4096);
  return quantiles;
}

void restore_monotonicity(Tree& tree, const std::vector<int8_t>& directions) {
  struct Subtree {
    double sum = 0, cover = 0, low = -INFINITY, high = INFINITY;
  };
  const auto n_splits = static_cast<uint32_t>(tree.splits.size());
  std::vector<Subtree> splits(n_splits), leaves(tree.n_leaves());
  const auto child = [&](uint32_t number, uint32_t right) -> Subtree& {
    const Child node = child_of(tree.splits[number], number, right);
    return node.is_split ? splits[node.split] : leaves[node.leaf];
  };
  for (size_t leaf = 0; leaf < leaves.size(); ++leaf) {
    leaves[leaf] = {tree.values[leaf] * tree.covers[leaf], tree.covers[leaf]};
  }
  for (uint32_t number = n_splits; number-- > 0;) {
    const Subtree &left = child(number, 0), &right = child(number, 1);
    splits[number] = {left.sum + right.sum, left.cover + right.cover};
  }
  for (uint32_t number = 0; number < n_splits; ++number) {
    const Subtree& own = splits[number];
    Subtree &left = child(number, 0), &right = child(number, 1);
    left.low = right.low = own.low;
    left.high = right.high = own.high;
    const int direction = directions.at(tree.splits[number].column());
    if (direction == 0) continue;
    const double middle =
        std::clamp((left.sum / left.cover + right.sum / right.cover) / 2, own.low, own.high);
    (direction > 0 ? left : right).high = (direction > 0 ? right : left).low = middle;
  }
  for (size_t leaf = 0; leaf < leaves.size(); ++leaf) {
    tree.values[leaf] = std::clamp(tree.values[leaf], leaves[leaf].low, leaves[leaf].high);
  }
}

}  // namespace covey
