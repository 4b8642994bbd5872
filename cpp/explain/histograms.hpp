// The bins in which a model remembers how a column was distributed in training.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

namespace covey {

// The bins of one column after another. Each has two edges, a typical value and a count.
struct Histograms {
  std::vector<int64_t> starts{0}, counts;
  std::vector<double> edges, points;

  // Takes ascending values, with any NaN last. A bin has `least` of them, unless a value that is so
  // common would come next: that has a bin to itself.
  void add(const double* values, size_t n, size_t least) {
    const double* end = std::partition_point(values, values + n, [](double x) { return x == x; });
    const auto at_most = [&](const double* from, size_t count) {
      return from + std::min<size_t>(count, end - from);
    };
    for (const double *first = values, *last; first < end; first = last) {
      const auto [run, after] = std::equal_range(first, end, at_most(first, least)[-1]);
      const bool is_common = static_cast<size_t>(after - run) >= least;
      last = is_common && run > first ? run : after;
      if (!is_common && at_most(last, least / 2) == end) last = end;  // Too few for another bin.
      add_edges(first, last, first == values, last == end);
      points.push_back(typical(first, last));
      counts.push_back(last - first);
    }
    starts.push_back(static_cast<int64_t>(counts.size()));
  }

 private:
  // Edges lie close to their bin, so that a small shift of a common value shows, and yet not so
  // close that rounding does. A column's extremes are not kept, unless they fill a bin.
  void add_edges(const double* first, const double* last, bool is_lowest, bool is_highest) {
    double gap = is_lowest && is_highest ? std::abs(*first) / 4096 : HUGE_VAL;
    if (!is_lowest) gap = std::min(gap, first[0] - first[-1]);
    if (!is_highest) gap = std::min(gap, last[0] - last[-1]);
    const double margin = std::isfinite(gap) ? gap / 256 : 0;
    const bool is_spread = *first < last[-1];
    edges.push_back(is_lowest && is_spread ? -HUGE_VAL : *first - margin);
    edges.push_back(is_highest && is_spread ? HUGE_VAL : last[-1] + margin);
  }

  // The mean; of whole numbers, which may be codes or dates, the one that is nearest to it.
  static double typical(const double* first, const double* last) {
    if (*first == last[-1]) return *first;
    const double share = 1.0 / static_cast<double>(last - first);
    double mean = 0;
    for (const double* value = first; value < last; ++value) mean += *value * share;
    if (!std::isfinite(mean)) return first[(last - first) / 2];
    if (!std::all_of(first, last, [](double x) { return x == std::floor(x); })) return mean;
    const double* above = std::lower_bound(first + 1, last - 1, mean);
    return *above - mean < mean - above[-1] ? *above : above[-1];
  }
};

}  // namespace covey
