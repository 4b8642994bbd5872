#include "gradient/search.hpp"

#include "gradient/leaf_sums.hpp"

namespace covey {

GradientSearch::GradientSearch(const BinnedTable& table, const GradientOptions& options, Pool& pool)
    : table_(table),
      options_(options),
      pool_(pool),
      sampler_(table, options),
      histograms_(table, sampler_.usable(), pool),
      words_(table.n_rows) {
  uint32_t most_bins = 1;
  for (uint32_t column : table.informative) {
    most_bins = std::max(most_bins, table.binning->n_bins(column));
  }
  for (int thread = 0; thread < pool.size(); ++thread) finders_.emplace_back(most_bins);
}

void GradientSearch::begin_tree(Derivatives derivatives, uint64_t seed) {
  derivatives_ = derivatives;
  random_ = Random(seed);
  sampler_.start_tree(random_);
  histograms_.begin_tree(sampler_.in_tree());
  states_.clear();
  level_path_.clear();
}

void GradientSearch::start(Node& root) {
  State& state = states_.emplace_back();
  state.penalties = options_.penalties;
  largest_ = find_largest(derivatives_, root.rows, 0, table_.shard, pool_);
  rescale(root, largest_.scale(), random_.next());
  if (root.may_split) build(root, nullptr);
  settle(root);
}

void GradientSearch::rescale(const Node& node, const Scale& scale, uint64_t dither) {
  const auto [total, squares, n_weighing] =
      quantize(derivatives_, node.rows, scale, static_cast<uint32_t>(dither), words_.data(),
               table_.shard, pool_);
  State& state = states_[node.id];
  state.scale = scale;
  state.total = total;
  state.row_hessian = static_cast<double>(n_weighing) / total.count;
  const double spread = squares - total.gradient * total.gradient / total.count;
  state.level_cost = options_.category_cost * spread / total.hessian * scale.gain_step();
}

Objective GradientSearch::objective_of(const State& state) const {
  const Scale& scale = state.scale;
  const Penalties& own = state.penalties;
  const auto bound = [&](double value) {
    return std::isinf(value) ? value : value / scale.value_step();
  };
  const Penalties in_steps{own.l1 / scale.gradient_step, own.l2 / scale.hessian_step,
                           bound(own.low), bound(own.high)};
  const double gradient = state.total.gradient,
               hessian = std::max(state.total.hessian, state.row_hessian);
  return {in_steps,
          state.total,
          std::ceil(options_.min_hessian / scale.hessian_step / kHessianGrain) * kHessianGrain,
          static_cast<uint32_t>(options_.limits.min_leaf_rows),
          in_steps.score(gradient, hessian, in_steps.value(gradient, hessian)),
          state.row_hessian};
}

// The best of many random splits gains about ten times the variance of a row's gradient, over its
// hessian. A gain below this one therefore suggests gradients that span only a few steps.
double GradientSearch::rounding_gain(const State& state) const {
  return 64 * state.total.count / state.total.hessian * state.scale.gain_step();
}

// Quantises a node's rows again on a scale of their own, if that is much finer. This is what keeps
// an outlier or a heavy weight elsewhere in the table from rounding them to nothing.
bool GradientSearch::refine(Node& node) {
  State& state = states_[node.id];
  const Shard& shard = table_.shard;
  const Largest own = find_largest(derivatives_, node.rows, 0, shard, pool_);
  Largest centred = own;
  // Without penalties a gain does not change when all values move together.
  if (state.penalties.is_plain() && state.penalties.l2 == 0 && options_.directions.empty() &&
      own.hessian > 0) {
    LeafSums sums(1, own, node.n_rows, 1);
    sums.add(derivatives_, node.rows, nullptr, 0);
    const Sums total = sums.finish(shard)[0];
    centred = find_largest(derivatives_, node.rows, total.gradient / total.hessian, shard, pool_);
  }
  if (centred.gradient <= 1e-12 * own.gradient) {
    node.may_split = false;  // All rows want the same value.
    state.gain = 0;
    return false;
  }
  const Scale finer = centred.scale();
  if (4 * finer.gradient_step > state.scale.gradient_step &&
      4 * finer.hessian_step > state.scale.hessian_step) {
    return false;
  }
  rescale(node, finer, 0);
  build(node, nullptr);
  return true;
}

bool GradientSearch::confirm(Node& node) {
  if (!states_[node.id].is_rough) return true;
  refine(node);
  states_[node.id].is_rough = false;
  settle(node);
  return false;
}

// Tells the grower what a node stands to gain. A rough gain is given as the most that it could be,
// so the cost of refining it is paid only if the node's turn comes.
void GradientSearch::settle(Node& node) {
  State& state = states_[node.id];
  const double gain = state.is_rough ? rounding_gain(state) : state.gain;
  node.gain = gain > options_.min_gain ? gain : kNoSplit;
  const bool is_done = options_.symmetric ? !node.may_split : node.gain == kNoSplit;
  if (is_done || (!options_.symmetric && histograms_.is_over_budget())) {
    histograms_.release(state.histogram);
  }
}

void GradientSearch::descend(Node& parent, Node& left, Node& right) {
  State child = states_[parent.id];
  child.histogram = nullptr;
  child.gain = 0;
  if (!options_.interactions.empty()) child.path.push_back(parent.rule.column);
  states_.insert(states_.end(), 2, child);
  State &above = states_[parent.id], &on_left = states_[left.id], &on_right = states_[right.id];
  on_left.total = above.left;
  on_right.total = above.total - above.left;

  // Whatever the two sides learn later, their values stay on their own sides of the middle.
  if (const int direction = options_.direction(parent.rule.column)) {
    const auto value_of = [&](const State& side) {
      return above.penalties.value(side.total.gradient * above.scale.gradient_step,
                                   side.total.hessian * above.scale.hessian_step);
    };
    const double middle = value_of(on_left) / 2 + value_of(on_right) / 2;
    (direction > 0 ? on_left : on_right).penalties.high = middle;
    (direction > 0 ? on_right : on_left).penalties.low = middle;
  }

  Node& smaller = left.n_rows <= right.n_rows ? left : right;
  Node& larger = &smaller == &left ? right : left;
  if (larger.may_split && above.histogram != nullptr) {
    std::swap(states_[larger.id].histogram, above.histogram);
    build(smaller, &larger);
  } else {
    histograms_.release(above.histogram);
    if (smaller.may_split) build(smaller, nullptr);
    if (larger.may_split) build(larger, nullptr);
  }
  settle(smaller);
  settle(larger);
}

// Builds a node's histogram, takes it from the sibling's (which holds the parent's), and searches
// both in the same pass.
void GradientSearch::build(Node& node, Node* sibling) {
  State& state = states_[node.id];
  if (state.histogram == nullptr) state.histogram = histograms_.acquire();
  size_t n_searches = 0;
  for (Node* each : {&node, sibling}) {
    if (each == nullptr || !each->may_split || options_.symmetric) continue;
    open_search(searches_[n_searches++], each, states_[each->id].path);
  }
  const auto ready = [&](uint32_t column, int thread) {
    if (sibling != nullptr) {
      const State& other = states_[sibling->id];
      const Cumulative parent =
          histograms_.of(other.histogram, column, other.total.count + state.total.count);
      column_of(other, column).set_difference(parent, column_of(state, column));
    }
    for (size_t i = 0; i < n_searches; ++i) {
      const State& searched = states_[searches_[i].node->id];
      const NodeColumn one{column_of(searched, column), &searches_[i].objective,
                           searched.scale.gain_step()};
      try_column(searches_[i], &one, 1, column, thread);
    }
  };
  histograms_.build(node.rows, words_.data(), state.total, state.histogram, ready);
  for (size_t i = 0; i < n_searches; ++i) {
    State& searched = states_[searches_[i].node->id];
    adopt(*searches_[i].node, best_of(searches_[i]));
    searched.is_rough = searched.gain < rounding_gain(searched);
  }
}

void GradientSearch::open_search(NodeSearch& search, Node* node,
                                 const std::vector<uint32_t>& path) {
  search.node = node;
  search.objective = objective_of(states_[node->id]);
  search.columns = &sampler_.for_split(path, random_, search.room);
  search.seed = random_.next();
  search.level_cost = states_[node->id].level_cost;
  search.by_thread.resize(pool_.size());
  for (Proposal& proposal : search.by_thread) proposal.gain = 0;
}

void GradientSearch::try_column(NodeSearch& search, const NodeColumn* nodes, size_t n_nodes,
                                uint32_t column, int thread) {
  if (!(*search.columns)[column]) return;
  // In most nodes, most sparse columns have too few entries to fill a leaf.
  if (const BinnedColumn& stored = table_.columns[column]; stored.is_sparse()) {
    const auto has_enough = [&](const NodeColumn& node) {
      return node.objective->total.count - node.sums.in_bin(stored.zero_bin).count >=
             node.objective->min_rows;
    };
    if (std::none_of(nodes, nodes + n_nodes, has_enough)) return;
  }
  const ColumnTerms terms{column,
                          options_.direction(column),
                          options_.random_thresholds,
                          search.seed + column,
                          options_.category_smoothing,
                          search.level_cost,
                          search.node->id == 0};
  if (table_.binning->is_categorical(column)) {
    finders_[thread].try_categories(nodes, n_nodes, terms, search.by_thread[thread]);
  } else {
    finders_[thread].try_numbers(nodes, n_nodes, terms, search.by_thread[thread]);
  }
}

const Proposal& GradientSearch::best_of(const NodeSearch& search) const {
  const Proposal* best = &search.by_thread.back();
  for (const Proposal& proposal : search.by_thread) {
    if (best->loses_to(proposal.gain, proposal.rule.column)) best = &proposal;
  }
  return *best;
}

// Gives a node the proposed rule, and works out its left side.
void GradientSearch::adopt(Node& node, const Proposal& proposal) {
  State& state = states_[node.id];
  state.gain = proposal.gain;
  if (proposal.gain == 0) return;
  const Rule& rule = node.rule = proposal.rule;
  const Cumulative sums = column_of(state, rule.column);
  if (rule.categorical) {
    Sums listed;
    for (uint16_t bin : rule.categories) listed = listed + sums.in_bin(bin);
    state.left = rule.missing_right ? listed : state.total - listed;
  } else {
    state.left = sums[rule.threshold] - (rule.missing_right ? sums[0] : Sums());
  }
  node.n_left = state.left.count;
}

// Finds the rule that gains most over the whole level, and returns that gain.
double GradientSearch::search_level(const std::vector<Node*>& level) {
  std::vector<Objective> objectives;
  for (const Node* node : level) objectives.push_back(objective_of(states_[node->id]));
  NodeSearch& search = searches_[0];
  open_search(search, level[0], level_path_);
  for (const Node* node : level) {
    search.level_cost = std::min(search.level_cost, states_[node->id].level_cost);
  }
  const auto search_tile = [&](size_t tile, int thread) {
    std::vector<NodeColumn> nodes(level.size());
    for (const Tile::Member& member : histograms_.members(tile)) {
      for (size_t i = 0; i < level.size(); ++i) {
        const State& state = states_[level[i]->id];
        nodes[i] = {column_of(state, member.column), &objectives[i], state.scale.gain_step()};
      }
      vectorized([&] { try_column(search, nodes.data(), nodes.size(), member.column, thread); });
    }
  };
  pool_.run(table_.tiles.size(), search_tile,
            2 * level.size() * histograms_.n_bins() > HistogramBuilder::kCyclesWorthSharing);

  const Proposal& best = best_of(search);
  for (size_t i = 0; i < level.size(); ++i) {
    State& state = states_[level[i]->id];
    adopt(*level[i], best);
    if (best.gain == 0) continue;
    // The rule's gain in this node, as a histogram of two bins.
    Sums left = state.left;
    const Cumulative sides{nullptr, &left.gradient, &left.hessian, &left.count, 2};
    const Cuts cuts = objectives[i].allowed(sides, {});
    double gain = 0;
    objectives[i].score(sides, {}, cuts, options_.direction(best.rule.column), &gain);
    state.gain = gain * state.scale.gain_step();
  }
  return best.gain;
}

void GradientSearch::propose_for_level(const std::vector<Node*>& level) {
  if (level.empty()) return;
  const double gain = search_level(level);
  bool any_refined = false;
  for (Node* node : level) {
    if (gain < rounding_gain(states_[node->id])) any_refined |= refine(*node);
  }
  if (any_refined) search_level(level);
  for (Node* node : level) {
    if (!node->may_split) states_[node->id].gain = 0;
    settle(*node);
  }
  level_path_.push_back(best_of(searches_[0]).rule.column);
}

}  // namespace covey
