// Finds the leaves of a training table's rows, as prediction does those of new rows.
#pragma once

#include <numeric>
#include <vector>

#include "binning/table.hpp"
#include "trees/leaf_finder.hpp"
#include "trees/partition.hpp"

namespace covey {

// One thread's room.
class TableLeaves {
 public:
  static constexpr size_t kBatch = 1024 + 64;  // As in TreeSet.

  explicit TableLeaves(const BinnedTable& table)
      : table_(table), place_of_column_(table.columns.size()), finder_(kBatch) {}

  // Writes the leaves of rows [begin, end) to leaves[row].
  void find(const Tree& tree, size_t begin, size_t end, uint32_t* leaves) {
    bool is_narrow = true;
    for (uint32_t place = 0; place < tree.columns.size(); ++place) {
      place_of_column_[tree.columns[place]] = place;
      is_narrow &= table_.binning->n_bins(tree.columns[place]) <= kNarrowBins;
    }
    // Asking each question of every row costs this many half-instructions for 32 rows.
    const size_t sweep_cost = (5 * tree.splits.size() + 2 * tree.categories.size()) << !is_narrow;
    if (sweep_cost > kCostOfPartitions || tree.splits.size() >= LeafFinder::kMostSwept) {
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
  static constexpr size_t kCostOfPartitions = 1000;

  template <class Bin>
  void find_with(Buffer<Bin>& bins, const Tree& tree, size_t begin, size_t end, uint32_t* leaves) {
    if (bins.size() < tree.columns.size() * kBatch)
      bins = Buffer<Bin>(tree.columns.size() * kBatch);
    for (; begin < end; begin += kBatch) {
      const size_t n = std::min(kBatch, end - begin);
      for (size_t place = 0; place < tree.columns.size(); ++place) {
        table_.columns[tree.columns[place]].read(begin, begin + n, &bins[place * kBatch]);
      }
      finder_.find(tree, BinBlock<Bin>{bins.data(), place_of_column_.data(), kBatch, n},
                   [&](const auto* found) { std::copy_n(found, n, leaves + begin); });
    }
  }

  const BinnedTable& table_;
  std::vector<uint32_t> place_of_column_;
  std::vector<Row> rows_;
  Buffer<uint8_t> narrow_;
  Buffer<uint16_t> wide_;
  LeafFinder finder_;
};

}  // namespace covey
