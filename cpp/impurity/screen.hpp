// Bounds what each column can gain in a tiny node, so that most need no search. It compares every
// row with every other, which for so few is cheap: it has no branch, and takes eight columns at
// once.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "binning/table.hpp"
#include "impurity/criteria.hpp"
#include "runtime/bits.hpp"
#include "runtime/cpu.hpp"

namespace covey {

class Screen {
 public:
  // It pays only where a node searches most of the dense, ordered ones of `columns`.
  Screen(const BinnedTable& table, const std::vector<uint32_t>& columns, size_t n_searched)
      : table_(table) {
    if (n_searched < kLanes || 2 * n_searched < columns.size()) return;
    for (uint32_t column : columns) {
      const bool is_ordered = !table.binning->is_categorical(column);
      if (is_ordered && !table.columns[column].is_sparse()) columns_.push_back(column);
    }
    bounds_.assign(table.columns.size(), INFINITY);
  }

  bool suits(Rows rows) const { return rows.size <= kMostRows && !columns_.empty(); }
  double bound(uint32_t column) const { return bounds_[column]; }

  void look_at(Rows rows, const SquaredError criterion) {
    for (size_t first = 0; first < columns_.size(); first += kLanes) {
      const size_t n_lanes = std::min(kLanes, columns_.size() - first), size = rows.size * kLanes;
      int64_t bins[kSize];
      for (size_t lane = 0; lane < kLanes; ++lane) {
        read(table_.columns[columns_[first + (lane < n_lanes) * lane]], rows, bins + lane);
      }
      double weights[kSize], values[kSize];
      for (size_t cut = 0; cut < size; cut += kLanes) {
        sum_left(bins, rows.size, bins + cut, criterion.rows, weights + cut, values + cut);
      }
      int64_t gains[kSize];  // As bits, which order as the gains do.
      for (size_t cut = 0; cut < size; ++cut) {
        const double left[] = {weights[cut], values[cut]}, gain = criterion.gain(left);
        // Missing values may go either way, which only the search tries.
        gains[cut] = bits_of(bins[cut] == 0 ? INFINITY : left[0] < criterion.total[0] ? gain : 0);
      }
      for (size_t lane = 0; lane < n_lanes; ++lane) {
        int64_t best = 0;
        for (size_t cut = lane; cut < size; cut += kLanes) best = std::max(best, gains[cut]);
        bounds_[columns_[first + lane]] = from_bits(best);
      }
    }
  }

 private:
  // The arrays have a lane for each of some columns, row after row.
  static constexpr size_t kLanes = 8, kMostRows = 16, kSize = kLanes * kMostRows;

  static void read(const BinnedColumn& column, Rows rows, int64_t* lane) {
    column.with_bins([&, step = size_t{column.tile_width}](const auto* by_column) {
      const auto* in_tile = static_cast<decltype(by_column)>(column.in_tile);
      for (size_t i = 0; i < rows.size; ++i) lane[i * kLanes] = in_tile[rows[i] * step];
    });
  }

  // Sums, in each lane, the rows whose bin is not above the cut's.
  static void sum_left(const int64_t* bins, size_t n, const int64_t* cut, const WeightedValue* rows,
                       double* weights, double* values) {
    double weight[kLanes] = {}, value[kLanes] = {};
    for (size_t i = 0; i < n; ++i) {
      const WeightedValue row = rows[i];
      COVEY_KEEP_LOOP
      for (size_t lane = 0; lane < kLanes; ++lane) {
        const int64_t is_left = ~-int64_t{bins[i * kLanes + lane] > cut[lane]};
        weight[lane] += from_bits(bits_of(row.weight) & is_left);
        value[lane] += from_bits(bits_of(row.value) & is_left);
      }
    }
    std::copy_n(weight, kLanes, weights);
    std::copy_n(value, kLanes, values);
  }

  const BinnedTable& table_;
  std::vector<uint32_t> columns_;
  std::vector<double> bounds_;
};

}  // namespace covey
