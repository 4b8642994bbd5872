// Statistics that depend on order, read from how often a resample holds each row.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

namespace covey {

// A quantile, interpolated linearly. That of a resample lies a few rows from that of the data, so
// one vectorised pass counts the draws below the data's, and a short walk finds the rest.
class Quantile {
 public:
  // `order` sorts the values.
  Quantile(const double* values, const uint32_t* order, size_t n_rows, double level)
      : values_(values),
        order_(order),
        level_(level),
        pivot_(static_cast<size_t>(level * static_cast<double>(n_rows - 1))),
        below_pivot_(n_rows, 0) {
    for (size_t place = 0; place < pivot_; ++place) below_pivot_[order[place]] = ~0u;
  }

  double operator()(const uint32_t* counts) const {
    const size_t n_rows = below_pivot_.size();
    uint32_t size = 0, before = 0;
    for (size_t row = 0; row < n_rows; ++row) {
      size += counts[row];
      before += counts[row] & below_pivot_[row];
    }
    if (size == 0) return std::numeric_limits<double>::quiet_NaN();
    size_t place = pivot_;
    const auto value_at = [&](uint32_t rank) {
      while (place > 0 && before > rank) before -= counts[order_[--place]];
      while (place + 1 < n_rows && before + counts[order_[place]] <= rank) {
        before += counts[order_[place++]];
      }
      return values_[order_[place]];
    };
    const double position = level_ * (size - 1);
    const auto rank = static_cast<uint32_t>(position);
    const double fraction = position - rank, low = value_at(rank);
    return fraction == 0 ? low : low + (value_at(rank + 1) - low) * fraction;
  }

 private:
  const double* values_;
  const uint32_t* order_;
  double level_;
  size_t pivot_;
  std::vector<uint32_t> below_pivot_;
};

// The rows of one class, in order of falling score.
struct Ranked {
  const uint32_t* rows;
  const double* weights;
  size_t size;

  double weight(const uint32_t* counts, size_t place) const {
    return weights[place] * static_cast<int32_t>(counts[rows[place]]);
  }

  // Sets running[k] to the weight that a resample gives to the first k rows, and returns the total.
  double accumulate(const uint32_t* counts, double* running) const {
    double total = running[0] = 0;
    for (size_t place = 0; place < size; ++place) {
      running[place + 1] = total += weight(counts, place);
    }
    return total;
  }
};

// Areas under the ROC and precision-recall curves, as sums over the positive rows. For each of
// those, `places` holds three numbers: the negatives that score higher, the negatives that score
// at least as high, and the positives that score at least as high.
struct Curves {
  Ranked positive, negative;
  const uint32_t* places;

  size_t scratch_size() const { return positive.size + negative.size + 2; }

  // NaN unless the resample holds both classes.
  double roc_auc(const uint32_t* counts, double* false_positives) const {
    const double negatives = negative.accumulate(counts, false_positives);
    double positives = 0, beaten = 0;
    for (size_t i = 0; i < positive.size; ++i) {
      const double weight = positive.weight(counts, i);
      positives += weight;
      beaten += weight * (false_positives[places[3 * i]] + false_positives[places[3 * i + 1]]);
    }
    return 1 - beaten / (2 * positives * negatives);
  }

  // NaN unless the resample holds a positive row.
  double average_precision(const uint32_t* counts, double* scratch) const {
    double *false_positives = scratch, *true_positives = scratch + negative.size + 1;
    negative.accumulate(counts, false_positives);
    const double positives = positive.accumulate(counts, true_positives);
    double area = 0;
    for (size_t i = 0; i < positive.size; ++i) {
      const double found = true_positives[places[3 * i + 2]];
      const double flagged = found + false_positives[places[3 * i + 1]];
      area += flagged > 0 ? positive.weight(counts, i) * (found / flagged) : 0.0;
    }
    return area / positives;
  }
};

}  // namespace covey
