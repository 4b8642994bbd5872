// Finds a column's best rule for one node, or for all the nodes of a symmetric tree's level.
#pragma once

#include <algorithm>

#include "gradient/level_order.hpp"
#include "runtime/random.hpp"
#include "trees/rule.hpp"

namespace covey {

// Each thread has its own, on a cache line of its own.
struct alignas(64) Proposal {
  double gain = 0;  // In the loss's own units.
  Rule rule;

  bool loses_to(double other_gain, uint32_t column) const {
    return other_gain > gain || (other_gain == gain && gain > 0 && column < rule.column);
  }
};

struct ColumnTerms {
  uint32_t column;
  int direction;
  bool random;  // Try one threshold only, drawn with `seed`.
  uint64_t seed;
  double smoothing;   // Rows at the node's mean that join each level before levels are ordered.
  double level_cost;  // What each level past the second gains by chance alone.
  bool is_root;
};

// One thread's scratch space.
class CutFinder {
 public:
  explicit CutFinder(size_t n_bins)
      : gains_(n_bins), pooled_(n_bins), net_(n_bins), ordered_(n_bins), levels_(n_bins) {}

  void try_numbers(const NodeColumn* nodes, size_t n_nodes, const ColumnTerms& terms,
                   Proposal& best) {
    const bool has_missing = std::any_of(
        nodes, nodes + n_nodes, [](const NodeColumn& node) { return node.sums[0].count > 0; });
    for (int missing_right = 0; missing_right <= has_missing; ++missing_right) {
      const auto column_of = [&](size_t node) { return nodes[node].sums; };
      const Scores scores = score(nodes, n_nodes, column_of, missing_right, terms, best.gain);
      if (!best.loses_to(scores.gain, terms.column)) continue;
      const size_t bin = scores.best_cut();
      const bool right_is_heavier =
          !has_missing && is_right_heavier(nodes, n_nodes, column_of, bin);
      best.gain = scores.gain;
      best.rule.column = terms.column;
      best.rule.split_numbers(static_cast<uint32_t>(bin), missing_right || right_is_heavier);
    }
  }

  void try_categories(const NodeColumn* nodes, size_t n_nodes, const ColumnTerms& terms,
                      Proposal& best) {
    levels_.gather(nodes, n_nodes);
    const size_t n = levels_.size();
    const Objective& first = *nodes[0].objective;
    if (n < 2 || (n_nodes == 1 && levels_.most_gain(first) * nodes[0].gain_step < best.gain))
      return;
    levels_.sort(terms.smoothing * first.total.hessian / first.total.count);
    const auto column_of = [&](size_t node) {
      const Cumulative sums = ordered_.part(0, n, false);
      nodes[node].sums.read([=, order = levels_.bins()](auto at) {
        Sums running;
        for (size_t i = 0; i < n; ++i) {
          const size_t bin = order[i];
          running = running + (bin == 0 ? at(0) : at(bin) - at(bin - 1));
          sums.set(i, running);
        }
      });
      return sums;
    };
    const Scores scores = score(nodes, n_nodes, column_of, false, terms, best.gain);
    if (scores.gain == 0) return;
    // Chance gains less where a cut sets only a few levels apart, so such a cut is charged less.
    const double unit = scores.gain / scores.largest, levels = static_cast<double>(n);
    const double charge = terms.level_cost * (levels - 2) * 2 / levels;
    int64_t largest = 0;
    for (size_t i = scores.cuts.first; i < scores.cuts.last; ++i) {
      const auto left = static_cast<double>(static_cast<int32_t>(i + 1));
      const double net = unit * scores.gains[i] - charge * std::sqrt(left * (levels - left));
      net_[i] = net > 0 ? net : 0;
      largest = std::max(largest, bits_of(net_[i]));
    }
    double gain = from_bits(largest);
    size_t cut = std::find(&net_[scores.cuts.first], &net_[scores.cuts.last], gain) - net_.data();
    // A root that stayed whole would stall the fit, so there the charge only puts a cut last.
    if (gain == 0 && terms.is_root) gain = 1e-9 * scores.gain, cut = scores.best_cut();
    if (!best.loses_to(gain, terms.column)) return;
    best.gain = gain;
    best.rule.column = terms.column;
    best.rule.split_categories(levels_.bins(), n, cut + 1,
                               is_right_heavier(nodes, n_nodes, column_of, cut));
  }

 private:
  struct Scores {
    double gain;
    const double* gains;  // In any unit; `largest` is the greatest of them.
    double largest;
    Cuts cuts;

    // Empty bins make a run of equal gains, whose middle is midway between the occupied bins.
    size_t best_cut() const {
      const double* first = std::find(gains + cuts.first, gains + cuts.last, largest);
      const double* last = first;
      while (last + 1 < gains + cuts.last && last[1] == largest) ++last;
      return first == gains ? 0 : (first - gains + (last - gains)) / 2;
    }
  };

  static Cuts pick_one(Cuts cuts, uint64_t seed) {
    const size_t cut =
        cuts.first + Random(seed).below(static_cast<uint32_t>(cuts.last - cuts.first));
    return {cut, cut + 1};
  }

  // A gain that is short of `wanted` may be given as 0.
  template <class SumsOf>
  Scores score(const NodeColumn* nodes, size_t n_nodes, const SumsOf& column_of, bool missing_right,
               const ColumnTerms& terms, double wanted) {
    Cuts all{SIZE_MAX, 0};
    if (n_nodes > 1) std::fill_n(pooled_.data(), nodes[0].sums.size, 0.0);
    for (size_t node = 0; node < n_nodes; ++node) {
      const Cumulative sums = column_of(node);
      const Sums moved = missing_right ? sums[0] : Sums();
      const Objective& objective = *nodes[node].objective;
      Cuts cuts = objective.allowed(sums, moved);
      if (cuts.empty()) continue;
      if (n_nodes == 1 && terms.random) cuts = pick_one(cuts, terms.seed);
      const double step = nodes[node].gain_step;
      if (n_nodes == 1 && !objective.may_reach(wanted / step, sums, moved, cuts)) continue;
      const double largest = objective.score(sums, moved, cuts, terms.direction, gains_.data());
      if (n_nodes == 1) return {largest * step, gains_.data(), largest, cuts};
      for (size_t cut = cuts.first; cut < cuts.last; ++cut) pooled_[cut] += step * gains_[cut];
      all = {std::min(all.first, cuts.first), std::max(all.last, cuts.last)};
    }
    if (all.empty()) return {0, nullptr, 0, all};
    if (terms.random) all = pick_one(all, terms.seed);
    const double largest = *std::max_element(pooled_.data() + all.first, pooled_.data() + all.last);
    return {largest, pooled_.data(), largest, all};
  }

  template <class SumsOf>
  static bool is_right_heavier(const NodeColumn* nodes, size_t n_nodes, const SumsOf& column_of,
                               size_t cut) {
    int64_t surplus = 0;
    for (size_t node = 0; node < n_nodes; ++node) {
      surplus += nodes[node].objective->total.count - 2 * int64_t{column_of(node)[cut].count};
    }
    return surplus > 0;
  }

  Buffer<double> gains_, pooled_, net_;
  Histogram ordered_;
  LevelOrder levels_;
};

}  // namespace covey
