// Grows one boosting tree after another on the same table, keeping its memory between them.
#pragma once

#include <optional>

#include "gradient/search.hpp"
#include "gradient/thinning.hpp"
#include "trees/table_leaves.hpp"

namespace covey {

class GradientGrower {
 public:
  GradientGrower(const BinnedTable& table, GradientOptions options, Pool& pool);
  GradientGrower(const GradientGrower& model, Pool& pool)
      : GradientGrower(model.table_, model.options_, pool) {}

  size_t n_rows() const { return table_.n_rows; }
  bool is_of_whole_table() const { return table_.shard.is_whole(); }

  // Grows a tree on `sample`, whose leaves hold `rate` times a Newton step. Writes the leaf of
  // every row of the table, sampled or not, to `leaf_of_row`. With a finite `care`, the splits
  // may be found on a thinned sample.
  Tree grow(Derivatives derivatives, Rows sample, double rate, uint64_t seed, double care,
            uint32_t* leaf_of_row);

 private:
  // What finds a tree's splits on one table.
  struct Splitter {
    Splitter(const BinnedTable& table, const GradientOptions& options, Pool& pool)
        : grower(table, options.limits, pool), search(table, options, pool) {}

    Grower grower;
    GradientSearch search;
  };

  std::optional<Chances> thin(Derivatives derivatives, const Sample& sample, uint64_t seed,
                              double care);
  std::vector<Sums> place_rows(const Tree& tree, const std::vector<const Node*>* leaves,
                               Derivatives derivatives, Largest bounds, const Sample& sample,
                               uint32_t* leaf_of_row);

  const BinnedTable& table_;
  const GradientOptions options_;
  Pool& pool_;
  Splitter of_all_;
  std::optional<ThinnedTable> thinned_;
  std::optional<Splitter> of_thinned_;
  std::vector<TableLeaves> finders_;  // For each thread.
};

}  // namespace covey
