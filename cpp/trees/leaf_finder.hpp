// Finds the leaves of a block of rows, one tree at a time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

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

// Follows one row down one tree.
template <class Bin>
uint32_t walk_row(const Tree& tree, const BinBlock<Bin>& block, size_t row) {
  Child node{!tree.splits.empty(), 0, 0};
  while (node.is_split) {
    const Split split = tree.splits[node.split];
    node = child_of(split, node.split,
                    tree.goes_right(split, node.split, block.column(split.column)[row]));
  }
  return node.leaf;
}

class LeafFinder {
 public:
  explicit LeafFinder(size_t n_rows)
      : small_leaves_(n_rows),
        listed_(n_rows),
        leaves_(n_rows),
        walking_(n_rows),
        splits_(n_rows) {}

  // Calls use(leaves), where leaves points to each row's leaf number in some integer type.
  template <class Bin, class Use>
  void find(const Tree& tree, const BinBlock<Bin>& block, const Use& use) {
    if (tree.splits.size() < kFirstSplit && tree.categories.size() < 512 && block.n_rows >= 32) {
      sweep(tree, block);
      use(small_leaves_.data());
    } else {
      if (tree.categories.empty()) {
        walk<false>(tree, block);
      } else {
        walk<true>(tree, block);
      }
      use(leaves_.data());
    }
  }

 private:
  static constexpr uint32_t kFirstSplit = 128;

  // Asks every split's question of every row, 32 rows an instruction, which for a small tree is
  // quicker than following each row. A row's place is a byte: a leaf, or kFirstSplit plus a split.
  template <class Bin>
  void sweep(const Tree& tree, const BinBlock<Bin>& block) {
    const size_t n = block.n_rows;
    uint8_t* __restrict places = small_leaves_.data();
    std::fill_n(places, n, tree.splits.empty() ? 0 : kFirstSplit);
    for (uint32_t number = 0; number < tree.splits.size(); ++number) {
      const Split split = tree.splits[number];
      const auto place_of = [&](uint32_t right) {
        const Child child = child_of(split, number, right);
        return static_cast<uint8_t>(child.is_split ? kFirstSplit + child.split : child.leaf);
      };
      const auto advance = [&](const auto& condition, uint8_t if_true, uint8_t if_false) {
        const auto here = static_cast<uint8_t>(kFirstSplit + number);
        for (size_t row = 0; row < n; ++row) {
          const uint8_t next = condition(row) ? if_true : if_false;
          places[row] = places[row] == here ? next : places[row];
        }
      };
      const Bin* __restrict bins = block.column(split.column);
      const Bin threshold = static_cast<Bin>(split.threshold), missing_right = split.missing_right;
      if (!split.categorical) {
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

  // Moves all rows down a level at a time, and drops those that reach a leaf.
  template <bool kAnyCategorical, class Bin>
  void walk(const Tree& tree, const BinBlock<Bin> block) {
    for (uint32_t row = 0; row < block.n_rows; ++row) walking_[row] = row;
    std::fill_n(splits_.data(), block.n_rows, 0);
    std::fill_n(leaves_.data(), block.n_rows, 0);
    for (size_t n = tree.splits.empty() ? 0 : block.n_rows; n > 0;) {
      size_t n_kept = 0;
      for (size_t first = 0; first < n; first += kBatch) {
        n_kept = step<kAnyCategorical>(tree, block, first, std::min(kBatch, n - first), n_kept);
      }
      n = n_kept;
    }
  }

  // Three loops, because each is quick alone: loads that overlap their cache misses, arithmetic
  // that vectorises, and stores whose addresses depend on it.
  template <bool kAnyCategorical, class Bin>
  size_t step(const Tree& tree, const BinBlock<Bin> block, size_t first, size_t n, size_t n_kept) {
    uint32_t* __restrict rows = walking_.data();
    uint32_t* __restrict numbers = splits_.data();
    uint32_t links[kBatch], sides[kBatch], next[kBatch], leaves[kBatch];
    for (size_t i = 0; i < n; ++i) {
      const Split split = tree.splits[numbers[first + i]];
      const uint16_t bin = block.column(split.column)[rows[first + i]];
      links[i] = link_of(split);
      sides[i] = kAnyCategorical ? tree.goes_right(split, numbers[first + i], bin)
                                 : above<uint16_t>(bin, split.threshold, split.missing_right);
    }
    for (size_t i = 0; i < n; ++i) {
      const Child child = child_of(links[i], numbers[first + i], sides[i]);
      next[i] = child.split, leaves[i] = child.leaf, sides[i] = child.is_split;
    }
    for (size_t i = 0; i < n; ++i) {
      const uint32_t row = rows[first + i], number = next[i], goes_on = sides[i];
      leaves_[row] = leaves[i];
      rows[n_kept] = row, numbers[n_kept] = number;
      n_kept += goes_on;
    }
    return n_kept;
  }

  static constexpr size_t kBatch = 256;
  Buffer<uint8_t> small_leaves_, listed_;
  Buffer<uint32_t> leaves_;
  Buffer<uint32_t> walking_, splits_;  // The rows that are still on their way, and where they are.
};

}  // namespace covey
