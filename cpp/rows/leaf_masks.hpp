// A set of small trees, laid out so that one row finds all its leaves without walking any tree.
//
// This is QuickScorer (Lucchese et al., 2015). Each leaf is a bit. A split has a usual side, whose
// leaves get the lower bits; a row that takes the other side clears those bits, whether or not it
// reaches that split. Its leaf is then its tree's lowest bit that is still set. A column's splits
// are kept in the order of their thresholds, so those that a row sets off are one run of memory.
//
// The usual side is that of the column's middle bin, so a row meets only the splits between its
// own bin and the middle: a quarter of them, where the paper's rows meet half.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "trees/tree_set.hpp"

namespace covey {

class LeafMasks {
 public:
  // Whether this is quicker than walking the trees. It takes twice their memory again.
  static bool suits(const TreeSet& set);

  explicit LeafMasks(const TreeSet& set);

  // Adds the trees' values in their order, as TreeSet::predict does. The row is a layer's.
  void add_values(const double* row, double* sums) const;

 private:
  using Word = uint32_t;
  static constexpr uint32_t kLeavesAWord = 32;

  struct Mask {
    uint32_t word;
    Word kept;
  };
  struct Column {
    uint32_t index;
    uint32_t first_slot;  // It has a slot of masks for each bin.
    uint32_t middle;      // 0 for a category, whose bins have no order.
  };
  struct Place {
    uint32_t first_word, first_leaf;
  };
  class Builder;

  std::shared_ptr<const Binning> binning_;
  size_t n_outputs_, width_;  // Of the set, and of a leaf.
  size_t n_words_ = 0;
  std::vector<Column> columns_;
  std::vector<uint32_t> slot_starts_;
  std::vector<Mask> masks_;
  std::vector<Place> places_;  // Of each tree.
  std::vector<double> values_;
};

}  // namespace covey
