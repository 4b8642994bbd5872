#include "impurity/search.hpp"

#include <algorithm>
#include <array>
#include <cfloat>
#include <type_traits>
#include <utility>

#include "impurity/monotone.hpp"
#include "impurity/screen.hpp"
#include "impurity/slots.hpp"
#include "runtime/cpu.hpp"
#include "runtime/random.hpp"

namespace covey {
namespace {

// Gains closer than this are ties, which go to the earlier column of the node's random order.
// Otherwise rounding would choose between equal splits, and the units would matter.
constexpr double kTie = 1e-10;

// Looks at one column at a time, since a node draws few of them and most nodes are tiny.
class ImpuritySearch {
 public:
  ImpuritySearch(const BinnedTable& table, NodeTargets& targets, Monotone& monotone,
                 size_t n_outputs, std::vector<uint32_t> columns, const ImpurityOptions& options,
                 double total_weight, uint64_t seed)
      : table_(table),
        targets_(targets),
        monotone_(monotone),
        options_(options),
        total_weight_(total_weight),
        columns_(std::move(columns)),
        random_(seed),
        slots_(most_bins(), n_outputs + 1),
        screen_(table, most_bins()),
        left_(n_outputs + 1) {}

  void start(Node& root) { propose(root); }
  bool confirm(Node&) { return true; }
  void descend(Node& parent, Node& left, Node& right) {
    monotone_.descend(parent, left, right, targets_);
    propose(left);
    propose(right);
  }

 private:
  size_t most_bins() const {
    uint32_t most = 1;
    for (uint32_t column : columns_) most = std::max(most, table_.binning->n_bins(column));
    return most;
  }

  void propose(Node& node) {
    if (!node.may_split) return;
    const NodeTargets::Kind kind = targets_.gather(node.rows);
    const auto search_with = [&](const auto& criterion) {
      if (options_.limits.min_leaf_rows > 1) {
        vectorized([&] { search<true>(node, criterion); });
      } else {
        vectorized([&] { search<false>(node, criterion); });
      }
    };
    if (kind == NodeTargets::kOneSum) search_with(targets_.one_sum());
    if (kind == NodeTargets::kSeveralSums) search_with(targets_.several_sums());
    if (node.gain < options_.min_gain * total_weight_) node.gain = kNoSplit;
  }

  // Moves one of the columns from place `drawn` to place `end` to the first of those.
  void draw_column(size_t drawn, size_t end) {
    std::swap(columns_[drawn], columns_[drawn + random_.below(static_cast<uint32_t>(end - drawn))]);
  }

  bool allows_any_cut() const {
    return options_.limits.min_leaf_rows == 1 && options_.min_leaf_weight == 0 &&
           options_.directions.empty();
  }

  bool is_worth_screening(const Node& node, size_t n_columns) const {
    // Without a floor, each column that leads so far is searched: about log n of them.
    const size_t n_useful = allows_any_cut() ? n_columns : n_columns / 2;
    return !options_.random_thresholds && screen_.suits(node.rows.size, n_useful);
  }

  // Moves those of the first n columns that can still win to the front, and counts them.
  size_t keep_contenders(size_t n) {
    size_t n_kept = 0;
    for (size_t i = 0; i < n; ++i) {
      if (screen_.bound(columns_[i]) >= screen_.floor()) std::swap(columns_[n_kept++], columns_[i]);
    }
    return n_kept;
  }

  // Draws columns_per_split columns, and more for as long as all of them are constant in the node.
  template <bool kCounted, class Criterion>
  void search(Node& node, const Criterion criterion) {
    const size_t n_wanted = std::min(options_.columns_per_split, columns_.size());
    size_t n_drawn = 0, end = columns_.size();
    bool is_screened = false, any_varies = false;
    if constexpr (std::is_same_v<Criterion, SquaredError>) {
      if (is_worth_screening(node, n_wanted)) {
        while (n_wanted < end && n_drawn < n_wanted) draw_column(n_drawn++, end);
        is_screened = screen_.look_at(node.rows, columns_.data(), n_wanted, criterion);
        any_varies = is_screened && allows_any_cut() && screen_.floor() > 0;
        if (any_varies) end = keep_contenders(n_wanted);
      }
    }
    const double perfect = targets_.impurity() * (1 - kTie);
    for (size_t place = 0; place < end && node.gain < perfect; ++place) {
      if (place >= n_wanted && any_varies) break;
      if (place >= n_drawn) draw_column(place, end);
      const uint32_t column = columns_[place];
      if (is_screened && any_varies && screen_.bound(column) < node.gain) continue;
      slots_.fill<kCounted>(table_, column, node.rows, criterion);
      if (slots_.size() > 1) {
        any_varies = true;
        if (table_.binning->is_categorical(column)) {
          try_categories<kCounted>(node, column, criterion);
        } else {
          try_numbers<kCounted>(node, column, criterion);
        }
      }
      slots_.clear<kCounted>(criterion);
    }
  }

  struct Cut {
    size_t n_left_bins = 0;  // 0 if no cut beat the node's proposal.
    bool right_is_heavier = false;
  };

  // Tries to cut the slots' order after each of its first `first` to `last` bins. `is_allowed` gets
  // the number of bins on the left, and their sums.
  template <bool kCounted, class Criterion, class IsAllowed>
  Cut scan(Node& node, const Criterion& criterion, size_t first, size_t last,
           IsAllowed is_allowed) {
    const size_t width = criterion.width(), min_rows = options_.limits.min_leaf_rows;
    std::array<double, Criterion::kWidth> in_registers{};
    double* left = Criterion::kWidth > 0 ? in_registers.data() : left_.data();
    std::fill_n(left, width, 0.0);
    // A side lighter than the rounding error of the node's weight cannot be scored.
    const double weight = criterion.total[0];
    const double min_weight = std::max(options_.min_leaf_weight * total_weight_, 1e-13 * weight);
    const uint16_t* order = slots_.order();
    double to_beat = node.gain * (1 + kTie);
    size_t n_left = 0;
    Cut best;
    for (size_t cut = 1; cut <= last; ++cut) {
      const double* slot = slots_.sums() + order[cut - 1] * width;
      for (size_t k = 0; k < width; ++k) left[k] += slot[k];
      if (kCounted) {
        n_left += slots_.counts()[order[cut - 1]];
        if (n_left < min_rows) continue;
        if (node.rows.size - n_left < min_rows) break;
      }
      if (cut < first || !criterion.beats(left, to_beat)) continue;
      if (left[0] < min_weight || weight - left[0] < min_weight) continue;
      const double gain = criterion.gain(left);
      if (gain < 0 || !is_allowed(cut, left)) continue;
      node.gain = gain;
      to_beat = gain * (1 + kTie);
      best = {cut, weight - left[0] > left[0]};
    }
    return best;
  }

  static constexpr auto kAnyCut = [](size_t, const double*) { return true; };

  template <bool kCounted, class Criterion>
  void try_numbers(Node& node, uint32_t column, const Criterion& criterion) {
    const int direction = monotone_.direction(column);
    if (direction == 0) return try_thresholds<kCounted>(node, column, criterion, kAnyCut);
    try_thresholds<kCounted>(node, column, criterion, [&](size_t cut, const double* left) {
      return parts_missing(cut) ||
             monotone_.allows(node, direction, targets_.side_means(left, criterion.total));
    });
  }

  // Whether the missing values alone are left of a cut.
  bool parts_missing(size_t cut) { return slots_.order()[cut - 1] == 0; }

  template <bool kCounted, class Criterion, class IsAllowed>
  void try_thresholds(Node& node, uint32_t column, const Criterion& criterion,
                      IsAllowed is_allowed) {
    uint16_t* order = slots_.order();
    const size_t n = slots_.size();
    const bool has_missing = order[0] == 0;
    size_t first = 1, last = n - 1;
    uint32_t drawn = 0;
    if (options_.random_thresholds) {
      // Just below the lowest value is a threshold too, if there are missing values to part from.
      const uint32_t lowest = order[has_missing] - has_missing;
      drawn = lowest + random_.below(order[n - 1] - lowest);
      first = last = std::upper_bound(order, order + n, drawn) - order;
    }
    const auto accept = [&](size_t cut, bool missing_right) {
      node.rule.column = column;
      const uint32_t midway = parts_missing(cut) ? 0 : (order[cut - 1] + order[cut] - 1) / 2;
      // Under a constraint, no lower value may join missing ones that were split off unchecked.
      const bool is_unchecked = monotone_.direction(column) != 0 && parts_missing(cut);
      const bool is_drawn = options_.random_thresholds && !is_unchecked;
      node.rule.split_numbers(is_drawn ? drawn : midway, missing_right);
    };
    if (const Cut cut = scan<kCounted>(node, criterion, first, last, is_allowed);
        cut.n_left_bins > 0) {
      accept(cut.n_left_bins, !has_missing && cut.right_is_heavier);
    }
    if (!has_missing || last < 2) return;
    // The same thresholds again, with the missing values on the right.
    std::rotate(order, order + 1, order + n);
    const Cut cut = scan<kCounted>(node, criterion, first - 1, last - 1, is_allowed);
    if (cut.n_left_bins > 0) accept(cut.n_left_bins, true);
  }

  // For one sum, the best subset of levels is a cut in the order of their means (Fisher, 1958).
  // With several, the levels are ordered by the sum that differs most between them.
  template <bool kCounted, class Criterion>
  void try_categories(Node& node, uint32_t column, const Criterion& criterion) {
    uint16_t* order = slots_.order();
    const size_t n = slots_.size(), width = criterion.width();
    size_t first = 1, last = n - 1;
    if (options_.random_thresholds) {
      for (uint32_t i = 1; i < n; ++i) std::swap(order[i], order[random_.below(i + 1)]);
      first = last = 1 + random_.below(static_cast<uint32_t>(n - 1));
    } else {
      const size_t k = most_varied_sum(criterion);
      const auto mean = [&](size_t i) {
        const double* slot = slots_.sums() + order[i] * width;
        return slot[k] / slot[0];
      };
      double largest = DBL_MIN;
      for (size_t i = 0; i < n; ++i) largest = std::max(largest, std::abs(mean(i)));
      // Nine digits, so that equal means are ties however their sums were rounded.
      ranked_.clear();
      for (size_t i = 0; i < n; ++i) {
        const double relative = mean(i) / largest;
        ranked_.emplace_back(relative == relative ? std::llround(relative * 1e9) : 0, order[i]);
      }
      std::sort(ranked_.begin(), ranked_.end());
      for (size_t i = 0; i < n; ++i) order[i] = ranked_[i].second;
    }
    if (const Cut cut = scan<kCounted>(node, criterion, first, last, kAnyCut);
        cut.n_left_bins > 0) {
      node.rule.column = column;
      node.rule.split_categories(order, n, cut.n_left_bins, cut.right_is_heavier);
    }
  }

  template <class Criterion>
  size_t most_varied_sum(const Criterion& criterion) {
    size_t best = 1;
    double best_variation = 0;
    for (size_t k = 1; k < criterion.width() && criterion.width() > 2; ++k) {
      const double mean = criterion.total[k] / criterion.total[0];
      double variation = 0;
      for (size_t i = 0; i < slots_.size(); ++i) {
        const double* slot = slots_.sums() + slots_.order()[i] * criterion.width();
        variation += (slot[k] - mean * slot[0]) * (slot[k] - mean * slot[0]) / slot[0];
      }
      if (variation > best_variation * (1 + kTie)) best = k, best_variation = variation;
    }
    return best;
  }

  const BinnedTable& table_;
  NodeTargets& targets_;
  Monotone& monotone_;
  const ImpurityOptions options_;
  const double total_weight_;
  std::vector<uint32_t> columns_;
  Random random_;
  Slots slots_;
  Screen screen_;
  std::vector<double> left_;
  std::vector<std::pair<long long, uint16_t>> ranked_;
};

}  // namespace

Tree grow_impurity_tree(const BinnedTable& table, const Targets& targets, const double* weights,
                        std::vector<uint32_t> columns, const ImpurityOptions& options,
                        uint64_t seed) {
  Pool alone(1);
  Grower grower(table, options.limits, alone);
  size_t n_rows = 0;
  double total_weight = 0;
  for (Row row = 0; row < table.n_rows; ++row) {
    grower.rows()[n_rows] = row;
    n_rows += weights[row] > 0;
    total_weight += weights[row];
  }
  NodeTargets node_targets(targets, weights, table.n_rows);
  Monotone monotone(options.directions);
  ImpuritySearch search(table, node_targets, monotone, targets.n_outputs, std::move(columns),
                        options, total_weight, seed);
  grower.grow(n_rows, Buffer<Row>(n_rows).data(), search);
  if (options.pruning_cost > 0) grower.prune(options.pruning_cost * total_weight);
  std::vector<const Node*> leaves;
  Tree tree = grower.assemble(leaves);
  node_targets.set_values(leaves, tree);
  monotone.clip(leaves, tree);
  return tree;
}

}  // namespace covey
