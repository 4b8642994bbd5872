#include "trees/grower.hpp"

#include "runtime/require.hpp"
#include "trees/partition.hpp"

namespace covey {

bool Grower::comes_after(const Node& a, const Node& b) const {
  if (limits_.shallow_first && a.depth != b.depth) return a.depth > b.depth;
  return a.gain != b.gain ? a.gain < b.gain : a.id > b.id;
}

void Grower::plant(size_t n_rows, Row* scratch) {
  const size_t n_in_all = table_.shard.total(n_rows);
  require(n_in_all > 0, "A tree needs a row with a positive weight.");
  check_interrupt();
  scratch_ = scratch;
  nodes_.clear();
  add_node({rows_.data(), n_rows}, n_in_all, 0, 1);
}

bool Grower::may_split(size_t n_rows, uint32_t depth, size_t n_leaves) const {
  return depth < limits_.max_depth && n_rows >= limits_.min_split_rows &&
         n_rows / 2 >= limits_.min_leaf_rows && n_leaves < limits_.max_leaves;
}

void Grower::add_node(Rows rows, size_t n_rows, uint32_t depth, size_t n_leaves) {
  Node& node = nodes_.emplace_back();
  node.id = static_cast<uint32_t>(nodes_.size() - 1);
  node.depth = depth;
  node.rows = rows;
  node.n_rows = static_cast<uint32_t>(n_rows);
  node.may_split = may_split(n_rows, depth, n_leaves);
}

uint32_t Grower::add_children(uint32_t id) {
  Node& parent = nodes_[id];
  const Rows rows = parent.rows;
  work_since_check_ += (rows.size + 64) * table_.informative.size();
  if (work_since_check_ > size_t{1} << 20) {
    work_since_check_ = 0;
    check_interrupt();
  }
  const uint32_t depth = parent.depth + 1;
  const size_t n_rows = parent.n_rows, leaves = n_leaves() + 1;
  Row* first = rows_.data() + (rows.data - rows_.data());
  size_t own_left = 0;
  if (wants_rows_of_leaves_ || may_split(n_rows, depth, leaves)) {
    const BinnedColumn column = copies_.for_split(parent.rule.column, rows.size, pool_);
    own_left = partition(table_, column, parent.rule, first, rows.size, scratch_, pool_);
  }
  const size_t n_left = parent.n_left > 0 ? parent.n_left : own_left;
  const auto left = parent.left = static_cast<uint32_t>(nodes_.size());
  add_node({first, own_left}, n_left, depth, leaves);
  add_node({first + own_left, rows.size - own_left}, n_rows - n_left, depth, leaves);
  return left;
}

void Grower::prune(double cost) {
  // Children come after their parents, so going backwards sees each subtree before its root.
  std::vector<double> profit(nodes_.size());
  for (size_t id = nodes_.size(); id-- > 0;) {
    Node& node = nodes_[id];
    if (node.left == 0) continue;
    profit[id] = std::max(0.0, node.gain - cost + profit[node.left] + profit[node.left + 1]);
    if (profit[id] == 0) node.left = 0;
  }
}

Tree Grower::assemble(std::vector<const Node*>& leaves) const {
  Tree tree;
  tree.splits.reserve(nodes_.size() / 2);
  leaves.clear();
  std::vector<double> gains(table_.columns.size(), kNoSplit);
  std::vector<uint32_t> queue{0};
  for (size_t next = 0; next < queue.size(); ++next) {
    const Node& node = nodes_[queue[next]];
    if (node.left == 0) {
      leaves.push_back(&node);
      continue;
    }
    tree.add_split(node.rule, nodes_[node.left].left != 0, nodes_[node.left + 1].left != 0);
    queue.insert(queue.end(), {node.left, node.left + 1});
    double& total = gains[node.rule.column];
    if (total == kNoSplit) tree.columns.push_back(node.rule.column);
    total = std::max(total, 0.0) + node.gain;
  }
  std::sort(tree.columns.begin(), tree.columns.end());
  for (uint32_t column : tree.columns) tree.gains.push_back(gains[column]);
  return tree;
}

}  // namespace covey
