// Statistics of one resample, taken from its draws without copying any data.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

namespace covey {

// Adds column c's values in `rows` to sums[c]. The columns lie one after another, n_rows each.
inline void add_rows(const double* columns, size_t n_columns, size_t n_rows, const uint32_t* rows,
                     size_t n, double* sums) {
  for (size_t c = 0; c < n_columns; ++c) {
    const double* values = columns + c * n_rows;
    // Four sums, so that an addition need not wait for the one before it.
    double s0 = 0, s1 = 0, s2 = 0, s3 = 0;
    const size_t whole = n - n % 4;
    for (size_t i = 0; i < whole; i += 4) {
      s0 += values[rows[i]];
      s1 += values[rows[i + 1]];
      s2 += values[rows[i + 2]];
      s3 += values[rows[i + 3]];
    }
    for (size_t i = whole; i < n; ++i) s0 += values[rows[i]];
    sums[c] += (s0 + s1) + (s2 + s3);
  }
}

// The quantile, interpolated linearly, of a resample that holds sorted[i] counts[i] times.
inline double counted_quantile(const double* sorted, const uint32_t* counts, size_t n_rows,
                               double level) {
  uint32_t size = 0;
  for (size_t i = 0; i < n_rows; ++i) size += counts[i];
  if (size == 0) return std::numeric_limits<double>::quiet_NaN();
  const double position = level * (size - 1);
  const auto rank = static_cast<uint32_t>(position);
  const double fraction = position - rank;

  constexpr size_t kStride = 64;
  size_t row = 0;
  uint64_t before = 0;
  for (; row + kStride < n_rows; row += kStride) {
    uint32_t within = 0;
    for (size_t i = 0; i < kStride; ++i) within += counts[row + i];
    if (before + within > rank) break;
    before += within;
  }
  const auto value_at = [&](uint64_t wanted) {
    while (row + 1 < n_rows && before + counts[row] <= wanted) before += counts[row++];
    return sorted[row];
  };
  const double low = value_at(rank);
  if (fraction == 0) return low;
  const double high = value_at(uint64_t{rank} + 1);
  return low == high ? low : low * (1 - fraction) + high * fraction;
}

// Rows in order of falling score. A tie is a run of equal scores.
struct Ranking {
  const double* positive;  // The row's weight if it is positive, else 0.
  const double* negative;  // The row's weight if it is negative, else 0.
  const uint8_t* ends_tie;
  size_t n_rows;
};

// Walks down the ranking of a resample, adding term(tp, fp, tp_before, fp_before) for each tie:
// the weights of true and false positives with the threshold just below it and just above it.
// Returns finish(sum, all positives, all negatives).
template <class Term, class Finish>
double sum_over_ties(const Ranking& ranking, const uint32_t* counts, const Term& term,
                     const Finish& finish) {
  double tp = 0, fp = 0, tp_before = 0, fp_before = 0, sum = 0;
  for (size_t i = 0; i < ranking.n_rows; ++i) {
    const double count = static_cast<int32_t>(counts[i]);
    tp += count * ranking.positive[i];
    fp += count * ranking.negative[i];
    if (ranking.ends_tie[i]) {
      sum += term(tp, fp, tp_before, fp_before);
      tp_before = tp;
      fp_before = fp;
    }
  }
  return finish(sum, tp, fp);
}

// NaN unless the resample holds both classes.
inline double counted_roc_auc(const Ranking& ranking, const uint32_t* counts) {
  return sum_over_ties(
      ranking, counts,
      [](double tp, double fp, double tp_before, double fp_before) {
        return (fp - fp_before) * (tp + tp_before);
      },
      [](double sum, double positives, double negatives) {
        return sum / (2 * positives * negatives);
      });
}

// NaN unless the resample holds a positive row.
inline double counted_average_precision(const Ranking& ranking, const uint32_t* counts) {
  return sum_over_ties(
      ranking, counts,
      [](double tp, double fp, double tp_before, double) {
        return tp + fp > 0 ? (tp - tp_before) * tp / (tp + fp) : 0.0;
      },
      [](double sum, double positives, double) { return sum / positives; });
}

}  // namespace covey
