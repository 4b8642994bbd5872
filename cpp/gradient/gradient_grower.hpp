// Grows one boosting tree after another on the same table, keeping its memory between them.
#pragma once

#include "gradient/search.hpp"

namespace covey {

class GradientGrower {
 public:
  GradientGrower(const BinnedTable& table, GradientOptions options, Pool& pool)
      : table_(table),
        options_(std::move(options)),
        pool_(pool),
        grower_(table, options_.limits, pool),
        search_(table, options_, pool) {}

  size_t n_rows() const { return table_.n_rows; }

  // Grows a tree on `sample`, whose leaves hold `rate` times a Newton step. Writes the leaf of
  // every row of the table, sampled or not, to `leaf_of_row`.
  Tree grow(Derivatives derivatives, Rows sample, double rate, uint64_t seed,
            uint32_t* leaf_of_row);

 private:
  struct LeafSums {
    double gradient = 0, hessian = 0;
  };
  std::vector<LeafSums> place_rows(const Tree& tree, const std::vector<const Node*>& leaves,
                                   Derivatives derivatives, Rows sample, uint32_t* leaf_of_row);

  const BinnedTable& table_;
  const GradientOptions options_;
  Pool& pool_;
  Grower grower_;
  GradientSearch search_;
};

}  // namespace covey
