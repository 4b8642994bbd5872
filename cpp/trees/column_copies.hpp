// For a table that keeps only its tiles: copies of the columns that are split most, from which a
// large node is partitioned with a fraction of the memory traffic.
#pragma once

#include <algorithm>
#include <type_traits>
#include <vector>

#include "binning/table.hpp"

namespace covey {

class ColumnCopies {
 public:
  explicit ColumnCopies(const BinnedTable& table) : table_(table) {}

  // Returns the column by which a node of n rows is about to be split, with its bins if it has
  // earned a copy. It holds until the next call.
  BinnedColumn for_split(uint32_t index, size_t n, Pool& pool) {
    BinnedColumn column = table_.columns[index];
    if (column.is_sparse() || column.bins != nullptr) return column;
    lines_read_.resize(table_.columns.size());
    const size_t tile_lines = table_.n_rows * column.tile_width / 64;
    lines_read_[index] += std::min(n, tile_lines);
    auto copy = std::find_if(copies_.begin(), copies_.end(),
                             [&](const Copy& each) { return each.column == index; });
    if (copy == copies_.end()) {
      // Making a copy reads the whole tile, so a column must first have cost a few times that.
      const bool is_full = copies_.size() * kColumnsPerCopy >= table_.informative.size();
      copy = std::min_element(copies_.begin(), copies_.end(), [&](const Copy& a, const Copy& b) {
        return lines_read_[a.column] < lines_read_[b.column];
      });
      if (lines_read_[index] < (is_full ? lines_read_[copy->column] : 0) + 4 * tile_lines) {
        return column;
      }
      if (!is_full) copy = copies_.emplace(copies_.end());
      copy->column = index;
      extract(column, copy->bins, pool);
    }
    column.bins = copy->bins.data();
    return column;
  }

  void clear() {
    lines_read_.clear();
    copies_.clear();
  }

 private:
  static constexpr size_t kColumnsPerCopy = 2;

  struct Copy {
    uint32_t column;
    Buffer<uint16_t> bins;  // Two to an element, if they are narrow.
  };

  // Writes over an earlier copy, if there is one.
  void extract(const BinnedColumn& column, Buffer<uint16_t>& bins, Pool& pool) const {
    column.with_bins([&](const auto* none) {
      using Bin = std::decay_t<decltype(*none)>;
      const size_t size = (table_.n_rows * sizeof(Bin) + 1) / 2;
      if (bins.size() < size) bins = Buffer<uint16_t>(size);
      pool.run_blocks(table_.n_rows, 65536, [&](size_t begin, size_t end, int) {
        column.read(begin, end, reinterpret_cast<Bin*>(bins.data()) + begin);
      });
    });
  }

  const BinnedTable& table_;
  std::vector<size_t> lines_read_;  // For each column: what its splits would cost without a copy.
  std::vector<Copy> copies_;
};

}  // namespace covey
