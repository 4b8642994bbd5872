// Trees that share a binning, and predict together.
#pragma once

#include <memory>
#include <vector>

#include "binning/binning.hpp"
#include "trees/tree.hpp"

namespace covey {

// Each tree adds to all outputs; or, if trees have one output and the set has several, tree i adds
// to output i modulo their number.
class TreeSet {
 public:
  TreeSet(std::shared_ptr<const Binning> binning, std::vector<std::shared_ptr<const Tree>> trees,
          size_t n_outputs);

  // Adds the trees' values to `sums`, which has n_outputs for each row.
  void predict(const RawTable& raw, double* sums, int n_threads) const;
  // The same for one row of floats, whose stride leads from column to column. If a value is missing
  // or a column is of another kind, it does nothing and returns false.
  bool predict_complete_row(const RawColumn& row, double* sums) const;
  // Writes each row's leaf in each tree.
  void apply(const RawTable& raw, int32_t* leaves, int n_threads) const;

  const std::shared_ptr<const Binning> binning;
  const std::vector<std::shared_ptr<const Tree>> trees;
  const size_t n_outputs;

 private:
  template <class Bin>
  class Block;
  template <class Use>
  void for_each_tree(const RawTable& raw, int n_threads, const Use& use) const;
  template <class Bin, class Use>
  void for_each_block(const RawTable& raw, int n_threads, const Use& use) const;

  template <class KeyOf, class Use>
  void for_one_row(const KeyOf& key_of, const Use& use) const;
  template <class Leaf>
  void add_values(size_t index, size_t n_rows, const Leaf* leaves, double* sums) const;

  static constexpr uint32_t kUnused = UINT32_MAX;
  std::vector<uint32_t> used_columns_, place_of_column_;
  std::vector<uint16_t> zero_bins_;  // Of the used columns.
  bool is_narrow_ = true;
  size_t n_splits_ = 0;
};

}  // namespace covey
