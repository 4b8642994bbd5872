// One column's histogram over one node. Most of a forest's nodes are tiny, so it remembers which
// slots it has touched, and visits and clears only those.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "binning/table.hpp"
#include "runtime/cpu.hpp"
#include "trees/partition.hpp"

namespace covey {

class Slots {
 public:
  Slots(size_t n_bins, size_t max_width)
      : sums_(n_bins * max_width),
        counts_(n_bins),
        marks_(std::max<size_t>(n_bins, 256) / 64 + 1),
        order_(n_bins + 1) {}

  // The occupied bins, ascending until the caller rearranges them.
  uint16_t* order() { return order_.data(); }
  size_t size() const { return size_; }
  const double* sums() const { return sums_.data(); }
  const uint32_t* counts() const { return counts_.data(); }

  // Rows are counted only if kCounted, since weights alone decide a split where any leaf will do.
  template <bool kCounted, class Criterion>
  void fill(const BinnedTable& table, uint32_t index, Rows rows, const Criterion& criterion) {
    const BinnedColumn& column = table.columns[index];
    const size_t n_bins = table.binning->n_bins(index);
    if (column.is_sparse()) return fill_sparse<kCounted>(column, rows, n_bins, criterion);
    const bool by_row = is_scattered(table, rows.size);
    const void* bins = by_row ? column.in_tile : column.bins;
    const size_t step = by_row ? column.tile_width : 1;
    if (column.storage == BinnedColumn::kNarrow) {
      fill_dense<kCounted>(static_cast<const uint8_t*>(bins), step, rows, n_bins, criterion);
    } else {
      fill_dense<kCounted>(static_cast<const uint16_t*>(bins), step, rows, n_bins, criterion);
    }
  }

  template <bool kCounted, class Criterion>
  void clear(const Criterion& criterion) {
    for (size_t i = 0; i < size_; ++i) {
      std::fill_n(&sums_[order_[i] * criterion.width()], criterion.width(), 0.0);
      if (kCounted) counts_[order_[i]] = 0;
    }
  }

 private:
  static constexpr size_t kTiny = 32;
  static constexpr size_t kRowsAhead = 16;

  template <bool kCounted, class Bin, class Criterion>
  void fill_dense(const Bin* bins, size_t step, Rows rows, size_t n_bins, Criterion criterion) {
    double* sums = sums_.data();
    const bool is_spread = (rows[rows.size - 1] - rows[0]) * step > 16 * rows.size;
    const auto add_rows = [&](const auto& mark) {
      size_t position = 0;
      const auto add = [&](size_t bin) {
        mark(position, bin);
        criterion.add(sums + bin * criterion.width(), position++);
        if (kCounted) ++counts_[bin];
      };
      // Four bins are read before any is added, so that their loads do not wait for the stores.
      while (position + 4 <= rows.size) {
        const Row* row = rows.data + position;
        if (is_spread && position + kRowsAhead + 4 <= rows.size) {
          for (size_t i = 0; i < 4; ++i) prefetch(bins + row[kRowsAhead + i] * step);
        }
        const size_t four[] = {bins[row[0] * step], bins[row[1] * step], bins[row[2] * step],
                               bins[row[3] * step]};
        for (size_t bin : four) add(bin);
      }
      while (position < rows.size) add(bins[rows[position] * step]);
    };
    if (sizeof(Bin) > 1 && rows.size <= kTiny) {
      // There are too many marks to look through. Each row offers its bin, if it is the first
      // there.
      uint16_t offered[kTiny];
      std::fill_n(offered, kTiny, UINT16_MAX);
      size_t size = 0;
      add_rows([&](size_t position, size_t bin) {
        const bool is_first = bits_of(sums[bin * criterion.width()]) == 0;
        offered[position] = static_cast<uint16_t>(bin | (is_first - 1));
        size += is_first;
      });
      size_ = size;
      return list_by_rank(offered, rows.size);
    }
    if (rows.size < n_bins) {
      add_rows([marks = marks_.data()](size_t, size_t bin) {
        marks[bin / 64] |= uint64_t{1} << bin % 64;
      });
      return list_marked(n_bins);
    }
    add_rows([](size_t, size_t) {});
    size_t size = 0;
    for (size_t bin = 0; bin < n_bins; ++bin) {
      order_[size] = static_cast<uint16_t>(bin);
      size += sums[bin * criterion.width()] > 0;
    }
    size_ = size;
  }

  // The zeros are never visited: their slot is the node's total less the entries.
  template <bool kCounted, class Criterion>
  void fill_sparse(const BinnedColumn& column, Rows rows, size_t n_bins,
                   const Criterion& criterion) {
    const size_t width = criterion.width();
    double* zeros = &sums_[column.zero_bin * width];
    const auto mark = [&](size_t bin) { marks_[bin / 64] |= uint64_t{1} << bin % 64; };
    size_t n_entries = 0;
    column.for_each_entry(rows, [&](size_t position, uint16_t bin) {
      criterion.add(&sums_[bin * width], position);
      criterion.add(zeros, position);
      if (kCounted) ++counts_[bin];
      mark(bin);
      ++n_entries;
    });
    const size_t n_zeros = rows.size - n_entries;
    for (size_t k = 0; k < width; ++k) zeros[k] = n_zeros > 0 ? criterion.total[k] - zeros[k] : 0;
    if (kCounted) counts_[column.zero_bin] = static_cast<uint32_t>(n_zeros);
    if (n_zeros > 0) mark(column.zero_bin);
    list_marked(n_bins);
  }

  // Sorts by counting the smaller bins, in a few vector instructions and with no branch to guess.
  void list_by_rank(const uint16_t* offered, size_t n) {
    uint16_t ranks[kTiny] = {};
    for (size_t other = 0; other < n; ++other) {
      for (size_t i = 0; i < kTiny; ++i) ranks[i] += offered[other] < offered[i];
    }
    for (size_t i = 0; i < n; ++i) order_[ranks[i]] = offered[i];
  }

  void list_marked(size_t n_bins) {
    size_t size = 0;
    for (size_t word = 0; word * 64 < n_bins; ++word) {
      for (uint64_t bits = marks_[word]; bits != 0; bits &= bits - 1) {
        order_[size++] = static_cast<uint16_t>(word * 64 + lowest_bit(bits));
      }
      marks_[word] = 0;
    }
    size_ = size;
  }

  std::vector<double> sums_;
  std::vector<uint32_t> counts_;
  std::vector<uint64_t> marks_;
  std::vector<uint16_t> order_;
  size_t size_ = 0;
};

}  // namespace covey
