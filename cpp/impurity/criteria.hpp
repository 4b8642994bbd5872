// What a split gains, for each kind of target. A criterion is made for one node. It sums rows into
// slots of width() doubles, of which the first is the weight, and scores the slot of a left side.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

namespace covey {

struct WeightedValue {
  double weight, value;
};

inline double x_log_ratio(double x, double y) { return x > 0 ? x * std::log(x / y) : 0; }

// The squared error of one output. With the values centred on the node's mean, a left side of
// weight w and sum s leaves the right side the sum -s, and so gains s² / w + s² / (W - w).
// The Gini impurity of two classes is twice the squared error of their indicator.
struct SquaredError {
  static constexpr size_t kWidth = 2;
  const WeightedValue* rows;  // Weights, and weighted centred values.
  double total[kWidth];
  double factor;  // The node's weight, in the units of the criterion.

  size_t width() const { return kWidth; }
  void add(double* slot, size_t position) const {
    const WeightedValue row = rows[position];
    slot[0] += row.weight;
    slot[1] += row.value;
  }
  double gain(const double* left) const {
    return left[1] * left[1] * factor / (left[0] * (total[0] - left[0]));
  }
  bool beats(const double* left, double best) const {
    return left[1] * left[1] * factor > best * left[0] * (total[0] - left[0]);
  }
};

enum class Impurity : uint8_t { kSquaredError, kGini, kEntropy, kPoisson };

// Several sums a slot: the weight of each class in the node, or the weighted sum of each output.
struct SeveralSums {
  static constexpr size_t kWidth = 0;  // Known only at run time.
  Impurity impurity;
  size_t n_sums;
  const WeightedValue* rows;  // For classes, the value is the number of the row's sum.
  const double* outputs;      // Else each row's n_sums weighted values.
  const double* total;
  double factor;

  size_t width() const { return 1 + n_sums; }
  void add(double* slot, size_t position) const {
    slot[0] += rows[position].weight;
    if (outputs == nullptr) {
      slot[1 + static_cast<int>(rows[position].value)] += rows[position].weight;
    } else {
      for (size_t k = 0; k < n_sums; ++k) slot[1 + k] += outputs[position * n_sums + k];
    }
  }
  double gain(const double* left) const {
    const double right_weight = total[0] - left[0];
    double sum = 0;
    if (impurity == Impurity::kSquaredError || impurity == Impurity::kGini) {
      const double share = left[0] / total[0];
      for (size_t k = 1; k <= n_sums; ++k) {
        const double excess = left[k] - share * total[k];
        sum += excess * excess;
      }
      return factor * sum * total[0] / (left[0] * right_weight);
    }
    // Entropy and the Poisson deviance both gain the change in the sum of s log(s / w).
    for (size_t k = 1; k <= n_sums; ++k) {
      const double right = total[k] - left[k], mean = total[k] / total[0];
      const bool predicts_zero = left[k] <= 1e-12 * total[k] || right <= 1e-12 * total[k];
      if (impurity == Impurity::kPoisson && predicts_zero) return -1;
      sum += x_log_ratio(left[k], left[0] * mean) + x_log_ratio(right, right_weight * mean);
    }
    return sum > 0 ? factor * sum : 0;
  }
  bool beats(const double* left, double best) const { return gain(left) > best; }
};

}  // namespace covey
