// Orders the occupied bins of a category by how far their gradients depart from their nodes' means.
// The best subset of levels is a cut in that order (Fisher, 1958).
#pragma once

#include <algorithm>
#include <numeric>

#include "gradient/objective.hpp"
#include "trees/partition.hpp"

namespace covey {

struct NodeColumn {
  Cumulative sums;
  const Objective* objective;
  double gain_step;
};

// One thread's scratch space.
class LevelOrder {
 public:
  explicit LevelOrder(size_t n_bins)
      : counts_(n_bins + 1),
        places_(n_bins),
        gradients_(n_bins),
        hessians_(n_bins),
        is_empty_(n_bins),
        all_(n_bins),
        occupied_(n_bins),
        order_(n_bins),
        ranked_(n_bins) {
    std::iota(all_.data(), all_.data() + n_bins, 0);
  }

  size_t size() const { return size_; }
  const uint16_t* bins() const { return order_.data(); }

  // Finds the occupied bins, and their sums about the nodes' means.
  void gather(const NodeColumn* nodes, size_t n_nodes) {
    const size_t n_bins = nodes[0].sums.size;
    uint32_t* __restrict counts = counts_.data();
    std::fill_n(counts, n_bins + 1, 0);
    for (size_t node = 0; node < n_nodes; ++node) {
      nodes[node].sums.read([=](auto at) {
        for (size_t bin = 0; bin < n_bins; ++bin) counts[bin + 1] += at(bin).count;
      });
    }
    uint8_t* __restrict is_empty = is_empty_.data();
    for (size_t bin = 0; bin < n_bins; ++bin) is_empty[bin] = counts[bin + 1] == counts[bin];
    const size_t n = size_ =
        deal_by_sides({all_.data(), n_bins}, is_empty, occupied_.data(), counts);
    std::fill_n(gradients_.data(), n, 0.0);
    std::fill_n(hessians_.data(), n, 0.0);
    for (size_t node = 0; node < n_nodes; ++node) add_sums(nodes[node]);
  }

  // What one node would gain with a leaf for each level, which no cut can exceed.
  double most_gain(const Objective& objective) const {
    const Sums& total = objective.total;
    double score = total.gradient * total.gradient / total.hessian;
    for (size_t i = 0; i < size_; ++i) score += gradients_[i] * gradients_[i] / hessians_[i];
    return score * (1 + 1e-9) - objective.own_score;
  }

  // A `prior` hessian at the mean keeps rare levels off the ends. Ties are in the order of the
  // bins.
  void sort(double prior) {
    const size_t n = size_;
    double* __restrict keys = gradients_.data();
    for (size_t i = 0; i < n; ++i) keys[i] /= hessians_[i] + prior;
    if (n <= kFew) {
      for (size_t i = 0; i < n; ++i) ranked_[i] = {keys[i], occupied_[i]};
    } else {
      sort_roughly(keys);
    }
    for (size_t i = 0; i < n; ++i) {
      const Ranked level = ranked_[i];
      size_t at = i;
      for (; at > 0 && level.key < ranked_[at - 1].key; --at) ranked_[at] = ranked_[at - 1];
      ranked_[at] = level;
    }
    for (size_t i = 0; i < n; ++i) order_[i] = static_cast<uint16_t>(ranked_[i].bin);
  }

 private:
  static constexpr size_t kFew = 16;  // So many are sorted quickest by insertion.

  struct Ranked {
    double key;
    uint32_t bin;
  };

  void add_sums(const NodeColumn& node) {
    const double mean = node.objective->total.gradient / node.objective->total.hessian;
    node.sums.read([&, n = size_](auto at) {
      Sums before;
      for (size_t i = 0; i < n; ++i) {
        const Sums through = at(occupied_[i]), own = through - before;
        gradients_[i] += own.gradient - own.hessian * mean;
        hessians_[i] += own.hessian;
        before = through;
      }
    });
  }

  // Deals the levels into as many buckets, and sorts those that are crowded.
  void sort_roughly(const double* keys) {
    const size_t n = size_;
    double size = 0;
    for (size_t i = 0; i < n; ++i) size += std::abs(keys[i]);
    size = std::max(size / static_cast<double>(n), 1e-100);
    // The curve flattens the keys' bell. Each of its steps keeps their order, also when rounded.
    const double half = static_cast<double>(n - 1) / 2;
    for (size_t i = 0; i < n; ++i) {
      const double reach = half - half * (size / (std::abs(keys[i]) + size));
      places_[i] = static_cast<int32_t>(half + std::copysign(reach, keys[i]));
    }
    uint32_t* ends = counts_.data();
    std::fill_n(ends, n + 1, 0);
    for (size_t i = 0; i < n; ++i) ++ends[places_[i] + 1];
    std::partial_sum(ends, ends + n, ends);
    for (size_t i = 0; i < n; ++i) ranked_[ends[places_[i]]++] = {keys[i], occupied_[i]};
    const auto is_before = [](const Ranked& a, const Ranked& b) {
      return a.key < b.key || (a.key == b.key && a.bin < b.bin);
    };
    for (size_t bucket = 0, begin = 0; bucket < n; begin = ends[bucket++]) {
      if (ends[bucket] - begin <= kFew) continue;
      std::sort(ranked_.data() + begin, ranked_.data() + ends[bucket], is_before);
    }
  }

  Buffer<uint32_t> counts_;
  Buffer<int32_t> places_;
  Buffer<double> gradients_, hessians_;
  Buffer<uint8_t> is_empty_;
  Buffer<uint32_t> all_, occupied_;
  Buffer<uint16_t> order_;
  Buffer<Ranked> ranked_;
  size_t size_ = 0;
};

}  // namespace covey
