// Rows that come in queries: how well some scores order each query (NDCG), and LambdaMART's
// derivatives, which improve that (Burges, 2010).
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/pool.hpp"

namespace covey {

class RankedQueries {
 public:
  // Query q has the next sizes[q] of `rows`, which are distinct, and of their `gains`, which are
  // from 0 to 1. Only the first `depth` places of a query count.
  RankedQueries(std::vector<uint32_t> rows, const std::vector<uint32_t>& sizes,
                std::vector<double> gains, size_t depth);

  // The least length of the arrays below, which have an entry for each row.
  size_t n_rows() const { return n_rows_; }

  // Each query's NDCG. Rows that tie share their places; with nothing relevant it is 1.
  std::vector<double> ndcg(const double* scores) const;

  // Writes the entries of the queries' rows. They do not depend on the order of the rows.
  void derive(const double* scores, double* gradients, double* hessians, Pool& pool) const;

 private:
  struct Entry {
    double score, gain;
    uint32_t row;
  };
  struct Workspace;

  void rank(size_t query, const double* scores, std::vector<Entry>& ranked) const;
  void derive_ranked(double ideal, Workspace& work) const;

  std::vector<uint32_t> rows_;
  std::vector<double> gains_;
  size_t depth_;
  size_t n_rows_ = 0;
  std::vector<size_t> starts_{0};   // Of each query in rows_, and the end.
  std::vector<size_t> batches_{0};  // The first query of each thread's task, and the end.
  std::vector<double> discounts_;   // By place.
  std::vector<double> ideals_;      // Each query's discounted gain in its best order.
};

}  // namespace covey
