// The one tree grower. It decides which node is split next, partitions the rows and assembles the
// tree. What a good split is, and what a leaf predicts, it leaves to a search:
//
//   void start(Node& root)                    propose a split for the root
//   bool confirm(Node& node)                  false if the proposal was rough, and is now replaced
//   void descend(parent, left, right)         propose splits for two new children
//   void propose_for_level(nodes)             symmetric trees only: one rule for a whole level
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "binning/table.hpp"
#include "trees/column_copies.hpp"
#include "trees/tree.hpp"

namespace covey {

struct Limits {
  size_t max_depth = SIZE_MAX;
  size_t max_leaves = SIZE_MAX;
  size_t min_split_rows = 2;
  size_t min_leaf_rows = 1;
  bool shallow_first = false;  // With a limit on the leaves: fill a level before the next one.

  size_t most_leaves() const {
    return max_depth < 32 ? std::min(max_leaves, size_t{1} << max_depth) : max_leaves;
  }
};

constexpr double kNoSplit = -1;

struct Node {
  uint32_t id = 0;
  uint32_t depth = 0;
  uint32_t left = 0;  // The left child's id, or 0 in a leaf. The right child follows the left.
  bool may_split = false;
  Rows rows{nullptr, 0};
  uint32_t n_rows = 0;     // In all shards.
  uint32_t n_left = 0;     // Of those, if the search has counted them; else 0.
  double gain = kNoSplit;  // Of `rule`, the proposed split.
  Rule rule;
};

class Grower {
 public:
  Grower(const BinnedTable& table, const Limits& limits, Pool& pool)
      : table_(table), limits_(limits), pool_(pool), rows_(table.n_rows), copies_(table) {}

  // Where the caller writes the next tree's ascending row numbers.
  Row* rows() { return rows_.data(); }

  // Spares the partitions that no search would look at. Only nodes that may split then have rows.
  void forgo_rows_of_leaves() { wants_rows_of_leaves_ = false; }

  // To be called when the table's rows have been written anew.
  void forget_table() { copies_.clear(); }

  // `scratch` has room for `n_rows`, and is needed only during the call.
  template <class Search>
  void grow(size_t n_rows, Row* scratch, Search& search) {
    plant(n_rows, scratch);
    search.start(nodes_[0]);
    // The nodes that have a proposal. With no limit on the leaves, the order does not matter, and
    // depth first keeps the rows in the cache.
    std::vector<uint32_t> open;
    const bool by_merit = limits_.max_leaves != SIZE_MAX;
    const auto is_later = [&](uint32_t a, uint32_t b) { return comes_after(nodes_[a], nodes_[b]); };
    const auto offer = [&](uint32_t id) {
      if (nodes_[id].gain == kNoSplit) return;
      open.push_back(id);
      if (by_merit) std::push_heap(open.begin(), open.end(), is_later);
    };
    for (offer(0); !open.empty() && n_leaves() < limits_.max_leaves;) {
      if (by_merit) std::pop_heap(open.begin(), open.end(), is_later);
      const uint32_t id = open.back();
      open.pop_back();
      if (!search.confirm(nodes_[id])) {
        offer(id);
        continue;
      }
      const uint32_t left = split(id, search);
      offer(left + 1);
      offer(left);
    }
  }

  // A node that the level's rule would leave with too small a side stays whole, and meets the next
  // level's rule instead.
  template <class Search>
  void grow_symmetric(size_t n_rows, Row* scratch, Search& search) {
    plant(n_rows, scratch);
    search.start(nodes_[0]);
    for (size_t depth = 0; depth < limits_.max_depth; ++depth) {
      std::vector<Node*> level;
      for (Node& node : nodes_) {
        if (node.left == 0 && node.may_split) level.push_back(&node);
      }
      search.propose_for_level(level);
      std::vector<uint32_t> chosen;
      for (Node* node : level) {
        node->depth = static_cast<uint32_t>(depth);
        if (node->gain != kNoSplit) chosen.push_back(node->id);
      }
      if (chosen.empty() || chosen.size() > limits_.max_leaves - n_leaves()) return;
      for (uint32_t id : chosen) split(id, search);
    }
  }

  // Minimal cost-complexity pruning: removes each subtree that gains at most `cost` a split.
  void prune(double cost);

  // The tree without its values, and its leaves in order. They hold until the next tree is grown.
  Tree assemble(std::vector<const Node*>& leaves) const;

 private:
  size_t n_leaves() const { return (nodes_.size() + 1) / 2; }
  bool comes_after(const Node& a, const Node& b) const;
  void plant(size_t n_rows, Row* scratch);
  bool may_split(size_t n_rows, uint32_t depth, size_t n_leaves) const;
  void add_node(Rows rows, size_t n_rows, uint32_t depth, size_t n_leaves);
  uint32_t add_children(uint32_t id);

  template <class Search>
  uint32_t split(uint32_t id, Search& search) {
    const uint32_t left = add_children(id);
    search.descend(nodes_[id], nodes_[left], nodes_[left + 1]);
    return left;
  }

  const BinnedTable& table_;
  Limits limits_;
  Pool& pool_;
  Buffer<Row> rows_;
  Row* scratch_ = nullptr;
  ColumnCopies copies_;
  std::vector<Node> nodes_;
  size_t work_since_check_ = 0;
  bool wants_rows_of_leaves_ = true;
};

}  // namespace covey
