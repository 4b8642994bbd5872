// Proposes splits for a tree that takes a Newton step on a loss.
//
// A node's histogram covers all columns. Only the smaller child's is built from its rows; the
// larger child's is what remains of the parent's.
#pragma once

#include <vector>

#include "gradient/column_sampler.hpp"
#include "gradient/cut_finder.hpp"
#include "gradient/histogram_builder.hpp"
#include "gradient/options.hpp"

namespace covey {

class GradientSearch {
 public:
  GradientSearch(const BinnedTable& table, const GradientOptions& options, Pool& pool);

  void begin_tree(Derivatives derivatives, uint64_t seed);
  const Penalties& penalties(const Node& node) const { return states_[node.id].penalties; }
  const Largest& largest() const { return largest_; }  // Of the root's derivatives.

  void start(Node& root);
  bool confirm(Node& node);
  void descend(Node& parent, Node& left, Node& right);
  void propose_for_level(const std::vector<Node*>& level);

 private:
  struct State {
    Scale scale;
    Sums total;
    double row_hessian = 0;  // A typical row's, in steps, if that is less than one.
    double level_cost = 0;   // What each level of a category gains by chance.
    Penalties penalties;     // In the loss's own units.
    Histogram* histogram = nullptr;
    std::vector<uint32_t> path;  // The columns split on above, if interactions are limited.
    Sums left;                   // The left side of the proposed split.
    double gain = 0;             // What the proposed split gains, if there is one.
    bool is_rough = false;       // The gain is within reach of the rounding error.
  };

  // What the threads need to search one node, and the best that each has found.
  struct NodeSearch {
    Node* node = nullptr;
    Objective objective;
    const ColumnSampler::Flags* columns;
    ColumnSampler::Flags room;
    uint64_t seed;
    double level_cost;
    std::vector<Proposal> by_thread;
  };

  void rescale(const Node& node, const Scale& scale, uint64_t dither);
  Objective objective_of(const State& state) const;
  Cumulative column_of(const State& state, uint32_t column) const {
    return histograms_.of(state.histogram, column, state.total.count);
  }
  double rounding_gain(const State& state) const;
  bool refine(Node& node);
  void build(Node& node, Node* sibling);
  void open_search(NodeSearch& search, Node* node, const std::vector<uint32_t>& path);
  void try_column(NodeSearch& search, const NodeColumn* nodes, size_t n_nodes, uint32_t column,
                  int thread);
  const Proposal& best_of(const NodeSearch& search) const;
  double search_level(const std::vector<Node*>& level);
  void adopt(Node& node, const Proposal& proposal);
  void settle(Node& node);

  const BinnedTable& table_;
  const GradientOptions& options_;
  Pool& pool_;
  ColumnSampler sampler_;
  HistogramBuilder histograms_;
  Buffer<Word> words_;
  std::vector<CutFinder> finders_;
  NodeSearch searches_[2];

  Derivatives derivatives_{};
  Largest largest_;
  Random random_{0};
  std::vector<State> states_;
  std::vector<uint32_t> level_path_;
};

}  // namespace covey
