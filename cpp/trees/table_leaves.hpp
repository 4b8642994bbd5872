// Finds the leaves of a training table's rows, as prediction does those of new rows.
#pragma once

#include <numeric>
#include <utility>
#include <vector>

#include "binning/table.hpp"
#include "trees/leaf_finder.hpp"
#include "trees/partition.hpp"

namespace covey {

// One thread's room.
class TableLeaves {
 public:
  explicit TableLeaves(const BinnedTable& table) : table_(table), finder_(kBatch) {}

  // Whether `find` is quicker than reading the leaves off a finished partition.
  static bool is_quick(const Tree& tree) { return sweep_cost(tree) < kCostOfPartitions / 4; }

  // Writes the leaves of rows [begin, end) to leaves[row].
  void find(const Tree& tree, size_t begin, size_t end, uint32_t* leaves) {
    const bool is_narrow =
        std::all_of(tree.columns.begin(), tree.columns.end(),
                    [&](uint32_t column) { return table_.binning->n_bins(column) <= kNarrowBins; });
    if (sweep_cost(tree) << !is_narrow > kCostOfPartitions ||
        tree.n_leaves() > Sweep::kMostLeaves) {
      rows_.resize(end - begin);
      std::iota(rows_.begin(), rows_.end(), static_cast<Row>(begin));
      Pool alone(1);
      return route(table_, tree, {rows_.data(), rows_.size()}, leaves, alone);
    }
    vectorized([&] {
      is_narrow ? find_with(narrow_, tree, begin, end, leaves)
                : find_with(wide_, tree, begin, end, leaves);
    });
  }

 private:
  static constexpr size_t kBatch = LeafFinder::kMostRows;
  static constexpr size_t kCostOfPartitions = 1000;

  // Asking each question of every row costs this many half-cycles for 32 rows.
  static size_t sweep_cost(const Tree& tree) {
    return 3 * tree.splits.size() + 2 * tree.categories.size();
  }

  // Where each column's bins are, and copies of those that the table has in another form.
  template <class Bin>
  struct Room {
    std::vector<const Bin*> columns;
    Buffer<Bin> copies;
  };

  template <class Bin>
  void find_with(Room<Bin>& room, const Tree& tree, size_t begin, size_t end, uint32_t* leaves) {
    constexpr auto kOwnForm = sizeof(Bin) == 1 ? BinnedColumn::kNarrow : BinnedColumn::kWide;
    constexpr size_t kStride = kBatch + 64;  // As in TreeSet.
    room.columns.resize(table_.columns.size());
    if (room.copies.size() < tree.columns.size() * kStride)
      room.copies = Buffer<Bin>(tree.columns.size() * kStride);
    for (; begin < end; begin += kBatch) {
      const size_t n = std::min(kBatch, end - begin);
      Bin* copy = room.copies.data();
      for (uint32_t index : tree.columns) {
        const BinnedColumn& column = table_.columns[index];
        if (column.storage == kOwnForm && column.bins != nullptr) {
          room.columns[index] = static_cast<const Bin*>(column.bins) + begin;
          continue;
        }
        column.read(begin, begin + n, copy);
        room.columns[index] = std::exchange(copy, copy + kStride);
      }
      finder_.find(tree, BinBlock<Bin>{room.columns.data(), 0, n},
                   [&](const auto* found) { std::copy_n(found, n, leaves + begin); });
    }
  }

  const BinnedTable& table_;
  std::vector<Row> rows_;
  Room<uint8_t> narrow_;
  Room<uint16_t> wide_;
  LeafFinder finder_;
};

}  // namespace covey
