// Which columns a tree, and each of its splits, may use.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "gradient/options.hpp"
#include "runtime/random.hpp"

namespace covey {

class ColumnSampler {
 public:
  using Flags = std::vector<uint8_t>;  // One for each column.

  ColumnSampler(const BinnedTable& table, const GradientOptions& options)
      : table_(table), options_(options) {
    for (uint32_t index : table.informative) {
      const BinnedColumn& column = table.columns[index];
      const bool fills_a_leaf = column.n_entries >= options.limits.min_leaf_rows;
      if (!column.is_sparse() || fills_a_leaf) usable_.push_back(index);
    }
  }

  const std::vector<uint32_t>& usable() const { return usable_; }

  void start_tree(Random& random) {
    of_tree_ = usable_;
    draw(of_tree_, options_.share_per_tree, random, in_tree_);
  }
  const Flags& in_tree() const { return in_tree_; }

  // `path` has the columns of the splits above. The result is `room`, or in_tree().
  const Flags& for_split(const std::vector<uint32_t>& path, Random& random, Flags& room) {
    if (options_.share_per_split == 1 && options_.interactions.empty()) return in_tree_;
    candidates_ = of_tree_;
    if (!options_.interactions.empty()) {
      room.assign(table_.columns.size(), 0);
      for (const std::vector<uint32_t>& set : options_.interactions) {
        const auto is_in_set = [&](uint32_t column) {
          return std::binary_search(set.begin(), set.end(), column);
        };
        if (!std::all_of(path.begin(), path.end(), is_in_set)) continue;
        for (uint32_t column : set) room[column] = 1;
      }
      const auto is_barred = [&](uint32_t column) { return room[column] == 0; };
      candidates_.erase(std::remove_if(candidates_.begin(), candidates_.end(), is_barred),
                        candidates_.end());
    }
    draw(candidates_, options_.share_per_split, random, room);
    return room;
  }

 private:
  // Keeps a share of `columns`, rounded up, and flags those.
  void draw(std::vector<uint32_t>& columns, double share, Random& random, Flags& flags) const {
    const size_t n = columns.size();
    const auto n_kept =
        static_cast<size_t>(std::ceil(share * static_cast<double>(n) * (1 - 1e-12)));
    for (size_t i = 0; n_kept < n && i < n_kept; ++i) {
      std::swap(columns[i], columns[i + random.below(static_cast<uint32_t>(n - i))]);
    }
    columns.resize(n_kept);
    flags.assign(table_.columns.size(), 0);
    for (uint32_t column : columns) flags[column] = 1;
  }

  const BinnedTable& table_;
  const GradientOptions& options_;
  std::vector<uint32_t> usable_, of_tree_, candidates_;
  Flags in_tree_;
};

}  // namespace covey
