// Estimates what each column can gain in a node, so that most need no exact search. It has no
// branch to guess, sums in integers, and scores the cuts of eight columns at once.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "binning/table.hpp"
#include "impurity/criteria.hpp"
#include "runtime/cpu.hpp"
#include "trees/partition.hpp"

namespace covey {

class Screen {
 public:
  Screen(const BinnedTable& table, size_t most_bins)
      : table_(table), n_bins_(most_bins), bounds_(table.columns.size()) {}

  // Whether it is quicker than the searches that it saves.
  bool suits(size_t n_rows, size_t n_columns) const {
    if (n_rows < 3 || n_rows > kMostRows || n_columns < 3) return false;
    return n_rows <= 256 || (n_bins_ <= 2048 && 2 * n_rows < n_bins_ * n_columns);
  }

  // Returns false if the weights are too unequal for its precision.
  bool look_at(Rows rows, const uint32_t* columns, size_t n_columns, const SquaredError criterion) {
    if (!quantise(rows.size, criterion)) return false;
    float best = 0;
    uint32_t group[kLanes];
    size_t n_lanes = 0;
    for (size_t i = 0; i < n_columns; ++i) {
      const uint32_t column = columns[i];
      bounds_[column] = INFINITY;
      const bool is_ordered = !table_.binning->is_categorical(column);
      if (is_ordered && !table_.columns[column].is_sparse()) group[n_lanes++] = column;
      if (n_lanes == kLanes || (n_lanes > 0 && i + 1 == n_columns)) {
        best = std::max(best, look_at_group(rows, group, n_lanes));
        n_lanes = 0;
      }
    }
    const double root = std::max(best / (1 + 2.0 / kLeastWeight) - margin_, 0.0);
    floor_ = root * root * unit_;
    return true;
  }

  // No cut of the column gains more.
  double bound(uint32_t column) const { return bounds_[column]; }
  // Some cut of some column gains at least this.
  double floor() const { return floor_; }

 private:
  static constexpr size_t kLanes = 8;
  static constexpr size_t kMostRows = 4096;
  static constexpr size_t kRowsAhead = 8;
  static constexpr size_t kRanked = 16;  // Rows that one instruction compares.
  static constexpr double kWhole = 1 << 30;
  static constexpr int32_t kLeastWeight = 4096;

  // A row's word has its value above its weight, so one addition sums both. Both are cut short,
  // by less than one: a side's weight is then too low by a small share, and its sum off by n.
  bool quantise(size_t n, const SquaredError& criterion) {
    double size = 0;
    for (size_t i = 0; i < n; ++i) size += std::abs(criterion.rows[i].value);
    const double weight_scale = kWhole / criterion.total[0], value_scale = kWhole / size;
    const double ratio = weight_scale / value_scale;
    unit_ = ratio * criterion.factor * ratio;
    if (!(unit_ > 1e-250 && unit_ < 1e250)) return false;
    if (words_.size() < n) words_.resize(n);
    int32_t lightest = INT32_MAX, total = 0;
    for (size_t i = 0; i < n; ++i) {
      const auto weight = static_cast<int32_t>(criterion.rows[i].weight * weight_scale);
      const auto value = static_cast<int32_t>(criterion.rows[i].value * value_scale);
      words_[i] = static_cast<uint64_t>(int64_t{value}) << 32 | static_cast<uint32_t>(weight);
      lightest = std::min(lightest, weight);
      total += weight;
    }
    if (lightest < kLeastWeight) return false;
    total_weight_ = total;
    margin_ = static_cast<double>(n) / std::sqrt(double{1} * lightest * (total - lightest));
    return true;
  }

  // Sets the columns' bounds, and returns the root of their greatest gain.
  float look_at_group(Rows rows, const uint32_t* columns, size_t n_lanes) {
    // A small node fills few slots, so it puts each row in that of its rank, and not of its bin.
    const bool by_rank = rows.size * rows.size < kRanked * n_bins_;
    const size_t n_slots = by_rank ? rows.size + 1 : n_bins_;
    if (slots_.size() < n_slots * kLanes) slots_.resize(n_slots * kLanes);
    fill_slots(rows, columns, n_lanes, by_rank);
    uint64_t* slots = slots_.data();
    uint64_t has_missing = 0;
    for (size_t lane = 0; lane < kLanes; ++lane) has_missing |= slots[lane];
    float gains[kLanes] = {};
    if (has_missing != 0) scan(0, n_slots, gains);
    scan(1, n_slots, gains);
    std::fill_n(slots, n_slots * kLanes, 0);
    float best = 0;
    for (size_t lane = 0; lane < n_lanes; ++lane) {
      const float root = std::sqrt(gains[lane]);
      const double most = root * (1 + 1e-6) + margin_;
      bounds_[columns[lane]] = most * most * unit_;
      best = std::max(best, root);
    }
    return best;
  }

  template <size_t kMost = kLanes>
  void fill_slots(Rows rows, const uint32_t* columns, size_t n_lanes, bool by_rank) {
    if constexpr (kMost > 1) {
      if (n_lanes < kMost) return fill_slots<kMost - 1>(rows, columns, n_lanes, by_rank);
    }
    const size_t n = rows.size, stride = (n + kRanked - 1) / kRanked * kRanked;
    const bool by_row = is_scattered(table_, n);
    // Usually all columns are bytes, with the same step from row to row, and are read together.
    const uint8_t* firsts[kMost];
    const size_t step = by_row ? table_.columns[columns[0]].tile_width : 1;
    bool are_alike = true;
    for (size_t lane = 0; lane < kMost; ++lane) {
      const BinnedColumn& column = table_.columns[columns[lane]];
      firsts[lane] = static_cast<const uint8_t*>(by_row ? column.in_tile : column.bins);
      are_alike &=
          column.storage == BinnedColumn::kNarrow && (!by_row || column.tile_width == step);
    }
    const auto bin_of = [&](size_t i, size_t lane) { return firsts[lane][rows[i] * step]; };
    const auto fetching = [&](size_t i, size_t lane) {
      prefetch(firsts[lane] + rows[std::min(i + kRowsAhead, n - 1)] * step);
      return bin_of(i, lane);
    };
    if (are_alike && !by_rank) return add_rows<kMost>(n, fetching);

    if (places_.size() < (kLanes + 1) * stride) places_.resize((kLanes + 1) * stride);
    uint16_t* places = places_.data();
    uint16_t* bins = places + by_rank * stride;
    for (size_t i = 0; are_alike && i < n; ++i) {
      uint16_t own[kMost];
      for (size_t lane = 0; lane < kMost; ++lane) own[lane] = bin_of(i, lane);
      for (size_t lane = 0; lane < kMost; ++lane) bins[lane * stride + i] = own[lane];
    }
    for (size_t lane = 0; !are_alike && lane < kMost; ++lane) {
      read(table_.columns[columns[lane]], rows, by_row, bins + lane * stride);
    }
    if (by_rank) rank_lanes(places, kMost, n, stride);
    add_rows<kMost>(n, [=](size_t i, size_t lane) { return places[lane * stride + i]; });
  }

  static void read(const BinnedColumn& column, Rows rows, bool by_row, uint16_t* __restrict to) {
    column.with_bins([&](const auto* by_column) {
      const auto* bins = by_row ? static_cast<decltype(by_column)>(column.in_tile) : by_column;
      const size_t step = by_row ? column.tile_width : 1;
      for (size_t i = 0; i < rows.size; ++i) to[i] = bins[rows[i] * step];
    });
  }

  // Each lane's ranks take the place before its bins.
  static void rank_lanes(uint16_t* places, size_t n_lanes, size_t n, size_t stride) {
    for (size_t lane = 0; lane < n_lanes; ++lane)
      rank(places + (lane + 1) * stride, n, places + lane * stride);
  }

  // Counts the lower bins. Equal bins share a rank, and only a missing value gets 0.
  static void rank(const uint16_t* __restrict bins, size_t n, uint16_t* __restrict ranks) {
    const auto as_signed = [](uint16_t bin) { return static_cast<int16_t>(bin ^ 0x8000); };
    for (size_t first = 0; first < n; first += kRanked) {
      int16_t own[kRanked];  // Signed numbers compare in one instruction.
      for (size_t i = 0; i < kRanked; ++i) own[i] = as_signed(bins[first + i]);
      uint16_t counts[kRanked];
      for (size_t i = 0; i < kRanked; ++i) counts[i] = own[i] > as_signed(0);
      for (size_t other = 0; other < n; ++other) {
        const int16_t bin = as_signed(bins[other]);
        COVEY_KEEP_LOOP
        for (size_t i = 0; i < kRanked; ++i) counts[i] += bin < own[i];
      }
      std::memcpy(ranks + first, counts, sizeof counts);
    }
  }

  // A row's places are all read before any is added to, so that no load waits for a store.
  template <size_t kMost, class PlaceOf>
  void add_rows(size_t n, const PlaceOf& place_of) {
    uint64_t* slots = slots_.data();
    const uint64_t* words = words_.data();
    for (size_t i = 0; i < n; ++i) {
      size_t own[kMost];
      for (size_t lane = 0; lane < kMost; ++lane) own[lane] = place_of(i, lane);
      const uint64_t word = words[i];
      for (size_t lane = 0; lane < kMost; ++lane) slots[own[lane] * kLanes + lane] += word;
    }
  }

  // Raises each lane's gain to that of its best cut, with the slots from `first` on its left.
  void scan(size_t first, size_t n_slots, float* __restrict gains) const {
    int32_t weights[kLanes] = {}, values[kLanes] = {};
    const int32_t total = total_weight_;
    for (size_t slot = first; slot < n_slots; ++slot) {
      const uint64_t* words = &slots_[slot * kLanes];
      COVEY_KEEP_LOOP
      for (size_t lane = 0; lane < kLanes; ++lane) {
        int32_t halves[2];
        std::memcpy(&halves[0], reinterpret_cast<const char*>(words + lane), 4);
        std::memcpy(&halves[1], reinterpret_cast<const char*>(words + lane) + 4, 4);
        weights[lane] += halves[0];
        values[lane] += halves[1];
        const auto value = static_cast<float>(values[lane]);
        const float balance =
            static_cast<float>(weights[lane]) * static_cast<float>(total - weights[lane]);
        const float gain = value * value / (balance > 0 ? balance : INFINITY);
        gains[lane] = gains[lane] > gain ? gains[lane] : gain;
      }
    }
  }

  const BinnedTable& table_;
  const size_t n_bins_;
  std::vector<uint64_t> words_, slots_;  // The slots have a lane for each of some columns.
  std::vector<uint16_t> places_;
  std::vector<double> bounds_;
  int32_t total_weight_ = 0;
  double unit_ = 0;    // What a gain of 1 in integers is worth.
  double margin_ = 0;  // How far the root of such a gain may be off.
  double floor_ = 0;
};

}  // namespace covey
