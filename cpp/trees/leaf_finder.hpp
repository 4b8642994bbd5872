// Finds the leaves of a block of rows, one tree at a time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include "runtime/buffer.hpp"
#include "trees/sweep.hpp"
#include "trees/tree.hpp"

namespace covey {

// A block of rows as bins, column by column. Only the columns that the trees use need be there.
template <class Bin>
struct BinBlock {
  const Bin* const* columns;
  size_t first_row, n_rows;
};

// Moves n rows or trees down a level, in a loop that vectorises. One that has reached its leaf
// repeats its last step. Returns how many go on.
inline uint32_t step_down(const uint64_t* splits, const uint32_t* bins, size_t n, uint32_t* numbers,
                          uint32_t* leaves, uint32_t* goes_on) {
  uint32_t n_going = 0;
  for (size_t i = 0; i < n; ++i) {
    const Split split{splits[i]};
    const Child child = child_of(split, numbers[i], split.is_above(bins[i]));
    numbers[i] = child.is_split ? child.split : numbers[i];
    leaves[i] = child.leaf;
    n_going += goes_on[i] = child.is_split;
  }
  return n_going;
}

// Turns a categorical split into a numeric one, with a bin that is sure to go the right way.
inline void make_numeric(const Tree& tree, uint32_t number, uint64_t& split, uint32_t& bin) {
  if (!Split{split}.categorical()) return;
  bin = tree.goes_right({split}, number, static_cast<uint16_t>(bin));
  split = Split{split}.children_only();
}

constexpr size_t kTreesInStep = 32;

// Follows one row down at most kTreesInStep trees together, and calls use(i, leaf) for each.
template <class Use>
void walk_row(const std::shared_ptr<const Tree>* trees, size_t n, const uint16_t* row,
              const uint32_t* place_of_column, const Use& use) {
  const Split* any = nullptr;
  bool has_categories = false;
  for (size_t i = 0; i < n; ++i) {
    if (!trees[i]->splits.empty()) any = trees[i]->splits.data();
    has_categories |= !trees[i]->category_start.empty();
  }
  // A tree with no split, or no tree, gets one on a column that has a place, and ends there.
  const Split stand_in{any == nullptr ? 0 : any->column_only()};
  const Split* own_splits[kTreesInStep];
  for (size_t i = 0; i < kTreesInStep; ++i) {
    own_splits[i] = i < n && !trees[i]->splits.empty() ? trees[i]->splits.data() : &stand_in;
  }
  uint32_t numbers[kTreesInStep] = {}, bins[kTreesInStep], goes_on[kTreesInStep];
  uint32_t leaves[kTreesInStep];
  uint64_t splits[kTreesInStep];
  for (bool is_going = any != nullptr; is_going;) {
    for (size_t i = 0; i < kTreesInStep; ++i) {
      const Split split = own_splits[i][numbers[i]];
      splits[i] = split.bits;
      bins[i] = row[place_of_column[split.column()]];
    }
    for (size_t i = 0; i < n && has_categories; ++i) {
      make_numeric(*trees[i], numbers[i], splits[i], bins[i]);
    }
    is_going = step_down(splits, bins, kTreesInStep, numbers, leaves, goes_on) > 0;
  }
  for (size_t i = 0; i < n; ++i) use(i, own_splits[i] == &stand_in ? 0 : leaves[i]);
}

class LeafFinder {
 public:
  // Of a block. The sweep's stack then stays in the L1 cache.
  static constexpr size_t kMostRows = 4096;

  explicit LeafFinder(size_t n_rows) : sweep_(n_rows), leaves_(n_rows) {}

  // Calls use(leaves), where leaves points to each row's leaf number in some integer type.
  template <class Bin, class Use>
  void find(const Tree& tree, const BinBlock<Bin>& block, const Use& use) {
    const size_t n_swept = block.n_rows < 32 ? 0 : worth_sweeping(tree, sizeof(Bin));
    const uint8_t* places = sweep_.run(tree, block.columns, block.first_row, block.n_rows, n_swept);
    if (n_swept == tree.splits.size()) return use(places);
    for (size_t first = 0; first < block.n_rows; first += kBatch) {
      walk(tree, block, places, first, std::min(kBatch, block.n_rows - first));
    }
    use(leaves_.data());
  }

 private:
  // How many of the first splits to sweep: all of a small tree, and the top of a large one.
  static size_t worth_sweeping(const Tree& tree, size_t bin_bytes) {
    constexpr size_t kMostLevelsListed = 512;
    if (tree.splits.size() < Sweep::kMostLeaves && tree.categories.size() < kMostLevelsListed) {
      return tree.splits.size();
    }
    size_t n = std::min(tree.splits.size() - 1, (Sweep::kMostLeaves / 2 - 1) / bin_bytes);
    while (!tree.category_start.empty() && tree.category_start[n] > kMostLevelsListed) --n;
    return n;
  }

  // Moves a batch of rows down a level at a time. Separate loops let the loads overlap their cache
  // misses and the arithmetic vectorise. A row that has reached its leaf repeats its last step,
  // until enough others have arrived to be worth weeding out.
  template <class Bin>
  void walk(const Tree& tree, const BinBlock<Bin> block, const uint8_t* places, size_t first,
            size_t n) {
    uint32_t rows[kBatch], numbers[kBatch], bins[kBatch], goes_on[kBatch], leaves[kBatch];
    uint64_t splits[kBatch];
    for (size_t i = 0; i < n; ++i) rows[i] = static_cast<uint32_t>(block.first_row + first + i);
    std::copy_n(places + first, n, numbers);
    while (n > 0) {
      for (size_t i = 0; i < n; ++i) {
        const Split split = tree.splits[numbers[i]];
        splits[i] = split.bits;
        bins[i] = block.columns[split.column()][rows[i]];
      }
      for (size_t i = 0; i < n && !tree.category_start.empty(); ++i) {
        make_numeric(tree, numbers[i], splits[i], bins[i]);
      }
      const uint32_t n_going = step_down(splits, bins, n, numbers, leaves, goes_on);
      if (3 * n_going > 2 * n) continue;
      size_t n_kept = 0;
      for (size_t i = 0; i < n; ++i) {
        const uint32_t row = rows[i], number = numbers[i], is_kept = goes_on[i];
        leaves_[row - block.first_row] = leaves[i];
        rows[n_kept] = row, numbers[n_kept] = number;
        n_kept += is_kept;
      }
      n = n_kept;
    }
  }

  static constexpr size_t kBatch = 256;  // Their bins stay in the L1 cache from level to level.
  Sweep sweep_;
  Buffer<uint32_t> leaves_;
};

}  // namespace covey
