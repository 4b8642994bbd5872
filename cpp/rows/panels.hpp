// A matrix, cut into panels of a few columns whose sums stay in registers.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "runtime/cpu.hpp"

namespace covey {

template <class Stored>
class Panels {
 public:
  Panels(const double* matrix, size_t n_inputs, size_t n_outputs)
      : n_inputs_(n_inputs),
        n_outputs_(n_outputs),
        n_panels_((n_outputs + kWidth - 1) / kWidth),
        values_(n_panels_ * n_inputs * kWidth) {
    for (size_t i = 0; i < n_inputs; ++i) {
      for (size_t j = 0; j < n_outputs; ++j) {
        values_[(j / kWidth * n_inputs + i) * kWidth + j % kWidth] =
            static_cast<Stored>(matrix[i * n_outputs + j]);
      }
    }
  }

  // For each row and column j, sums term(row[i], matrix[i][j]) over i, in that order.
  template <class Term>
  void sum(const double* inputs, size_t n_rows, double* outputs, const Term& term) const {
    size_t row = 0;
    for (; row + kTile <= n_rows; row += kTile) {
      for (size_t panel = 0; panel < n_panels_; ++panel) {
        tile<kTile, 1>(inputs + row * n_inputs_, panel, outputs + row * n_outputs_, term);
      }
    }
    for (; row < n_rows; ++row) {
      size_t panel = 0;
      for (; panel + kTile <= n_panels_; panel += kTile) {
        tile<1, kTile>(inputs + row * n_inputs_, panel, outputs + row * n_outputs_, term);
      }
      for (; panel < n_panels_; ++panel) {
        tile<1, 1>(inputs + row * n_inputs_, panel, outputs + row * n_outputs_, term);
      }
    }
  }

 private:
  // Four times eight sums fill half of AVX2's registers, and hide the latency of an addition.
  static constexpr size_t kWidth = 8, kTile = 4;

  template <size_t kRows, size_t kPanels, class Term>
  void tile(const double* inputs, size_t panel, double* outputs, const Term& term) const {
    const size_t n = n_inputs_;
    const Stored* values = values_.data() + panel * n * kWidth;
    double sums[kRows * kPanels][kWidth] = {};
    for (size_t i = 0; i < n; ++i) {
      COVEY_UNROLL
      for (size_t at = 0; at < kRows * kPanels; ++at) {
        const double input = inputs[at / kPanels * n + i];
        const Stored* own = values + (at % kPanels * n + i) * kWidth;
        COVEY_KEEP_LOOP
        for (size_t j = 0; j < kWidth; ++j) sums[at][j] += term(input, own[j]);
      }
    }
    for (size_t at = 0; at < kRows * kPanels; ++at) {
      const size_t first = (panel + at % kPanels) * kWidth;
      double* own = outputs + at / kPanels * n_outputs_ + first;
      for (size_t j = 0; j < kWidth; ++j) {
        if (first + j < n_outputs_) own[j] = sums[at][j];
      }
    }
  }

  size_t n_inputs_, n_outputs_, n_panels_;
  std::vector<Stored> values_;
};

}  // namespace covey
