#include "trees/grower.hpp"

#include "runtime/require.hpp"
#include "trees/partition.hpp"

namespace covey {

bool Grower::comes_after(const Node& a, const Node& b) const {
  if (limits_.shallow_first && a.depth != b.depth) return a.depth > b.depth;
  return a.gain != b.gain ? a.gain < b.gain : a.id > b.id;
}

void Grower::plant(size_t n_rows, Row* scratch) {
  require(n_rows > 0, "A tree needs a row with a positive weight.");
  check_interrupt();
  scratch_ = scratch;
  nodes_.clear();
  add_node({rows_.data(), n_rows}, 0);
}

void Grower::add_node(Rows rows, uint32_t depth) {
  Node& node = nodes_.emplace_back();
  node.id = static_cast<uint32_t>(nodes_.size() - 1);
  node.depth = depth;
  node.rows = rows;
  node.may_split = depth < limits_.max_depth && rows.size >= limits_.min_split_rows &&
                   rows.size / 2 >= limits_.min_leaf_rows && n_leaves() < limits_.max_leaves;
}

uint32_t Grower::add_children(uint32_t id) {
  const Rows rows = nodes_[id].rows;
  work_since_check_ += (rows.size + 64) * table_.informative.size();
  if (work_since_check_ > size_t{1} << 20) {
    work_since_check_ = 0;
    check_interrupt();
  }
  Row* first = rows_.data() + (rows.data - rows_.data());
  const Rule& rule = nodes_[id].rule;
  const BinnedColumn column = copies_.for_split(rule.column, rows.size, pool_);
  const size_t n_left = partition(table_, column, rule, first, rows.size, scratch_, pool_);
  const auto left = static_cast<uint32_t>(nodes_.size());
  const uint32_t depth = nodes_[id].depth + 1;
  nodes_[id].left = left;
  add_node({first, n_left}, depth);
  add_node({first + n_left, rows.size - n_left}, depth);
  if (n_leaves() >= limits_.max_leaves) nodes_[left].may_split = false;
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
