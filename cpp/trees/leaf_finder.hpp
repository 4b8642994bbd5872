// Finds the leaves of a block of rows, one tree at a time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include "runtime/buffer.hpp"
#include "trees/tree.hpp"

namespace covey {

// A block of rows as bins, column by column. Only the columns that the trees use have a place.
template <class Bin>
struct BinBlock {
  const Bin* bins;
  const uint32_t* place_of_column;
  size_t stride;
  size_t n_rows;

  const Bin* column(size_t index) const { return bins + place_of_column[index] * stride; }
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
  static constexpr uint32_t kMostSwept = 128;  // Leaves.

  explicit LeafFinder(size_t n_rows) : places_(n_rows), listed_(n_rows), leaves_(n_rows) {}

  // Calls use(leaves), where leaves points to each row's leaf number in some integer type.
  template <class Bin, class Use>
  void find(const Tree& tree, const BinBlock<Bin>& block, const Use& use) {
    const size_t n_splits = tree.splits.size();
    const size_t n_swept = block.n_rows < 32 ? 0 : worth_sweeping(tree, sizeof(Bin));
    if (n_swept == n_splits) {
      sweep(tree, block, n_swept, n_splits == 0 ? 0 : kFirstSplit, [](Child child, uint32_t) {
        return child.is_split ? kFirstSplit + child.split : child.leaf;
      });
      return use(places_.data());
    }
    // A row that reaches a leaf among the first splits waits at its parent.
    sweep(tree, block, n_swept, 0,
          [](Child child, uint32_t parent) { return child.is_split ? child.split : parent; });
    for (size_t first = 0; first < block.n_rows; first += kBatch) {
      walk(tree, block, first, std::min(kBatch, block.n_rows - first));
    }
    use(leaves_.data());
  }

 private:
  static constexpr uint32_t kFirstSplit = kMostSwept;

  // How many of the first splits to sweep: all of a small tree, and the top of a large one.
  static size_t worth_sweeping(const Tree& tree, size_t bin_bytes) {
    constexpr size_t kMostLevelsListed = 512;
    if (tree.splits.size() < kMostSwept && tree.categories.size() < kMostLevelsListed) {
      return tree.splits.size();
    }
    size_t n = std::min(tree.splits.size() - 1, (kMostSwept - 1) / bin_bytes);
    while (!tree.category_start.empty() && tree.category_start[n] > kMostLevelsListed) --n;
    return n;
  }

  // Asks each split's question of every row, 32 rows an instruction, which for few splits is
  // quicker than following each row. A row's place is a byte. That of split k is `root` + k.
  template <class Bin, class PlaceOfChild>
  void sweep(const Tree& tree, const BinBlock<Bin>& block, size_t n_splits, uint8_t root,
             const PlaceOfChild& place_of_child) {
    const size_t n = block.n_rows;
    uint8_t* __restrict places = places_.data();
    std::fill_n(places, n, root);
    for (uint32_t number = 0; number < n_splits; ++number) {
      const Split split = tree.splits[number];
      const auto place_of = [&](uint32_t right) {
        return static_cast<uint8_t>(place_of_child(child_of(split, number, right), number));
      };
      const auto advance = [&](const auto& condition, uint8_t if_true, uint8_t if_false) {
        const auto here = static_cast<uint8_t>(root + number);
        for (size_t row = 0; row < n; ++row) {
          const uint8_t next = condition(row) ? if_true : if_false;
          places[row] = places[row] == here ? next : places[row];
        }
      };
      const Bin* __restrict bins = block.column(split.column());
      const auto threshold = static_cast<Bin>(split.threshold());
      const auto missing_right = static_cast<Bin>(split.missing_right());
      if (!split.categorical()) {
        advance([=](size_t row) { return above(bins[row], threshold, missing_right); }, place_of(1),
                place_of(0));
        continue;
      }
      uint8_t* __restrict listed = listed_.data();
      std::fill_n(listed, n, 0);
      for (size_t i = tree.category_start[number]; i < tree.category_start[number + 1]; ++i) {
        const auto level = static_cast<Bin>(tree.categories[i]);
        for (size_t row = 0; row < n; ++row) listed[row] |= bins[row] == level;
      }
      advance([=](size_t row) { return listed[row] != 0; }, place_of(!missing_right),
              place_of(missing_right));
    }
  }

  // Moves a batch of rows down a level at a time. Separate loops let the loads overlap their cache
  // misses and the arithmetic vectorise. A row that has reached its leaf repeats its last step,
  // until enough others have arrived to be worth weeding out.
  template <class Bin>
  void walk(const Tree& tree, const BinBlock<Bin> block, size_t first, size_t n) {
    uint32_t rows[kBatch], numbers[kBatch], bins[kBatch], goes_on[kBatch], leaves[kBatch];
    uint64_t splits[kBatch];
    for (size_t i = 0; i < n; ++i) rows[i] = static_cast<uint32_t>(first + i);
    std::copy_n(&places_[first], n, numbers);
    while (n > 0) {
      for (size_t i = 0; i < n; ++i) {
        const Split split = tree.splits[numbers[i]];
        splits[i] = split.bits;
        bins[i] = block.column(split.column())[rows[i]];
      }
      for (size_t i = 0; i < n && !tree.category_start.empty(); ++i) {
        make_numeric(tree, numbers[i], splits[i], bins[i]);
      }
      const uint32_t n_going = step_down(splits, bins, n, numbers, leaves, goes_on);
      if (3 * n_going > 2 * n) continue;
      size_t n_kept = 0;
      for (size_t i = 0; i < n; ++i) {
        const uint32_t row = rows[i], number = numbers[i], is_kept = goes_on[i];
        leaves_[row] = leaves[i];
        rows[n_kept] = row, numbers[n_kept] = number;
        n_kept += is_kept;
      }
      n = n_kept;
    }
  }

  static constexpr size_t kBatch = 256;  // Their bins stay in the L1 cache from level to level.
  Buffer<uint8_t> places_, listed_;
  Buffer<uint32_t> leaves_;
};

}  // namespace covey
