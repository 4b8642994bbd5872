// Keeps a fraction of the rows, on which a tree finds nearly the splits that it would on them all.
//
// A row is kept with a chance in proportion to the size of its derivatives, up to certainty, and is
// weighted by the inverse of that chance. Sums stay unbiased, and vary as little as those of so few
// rows can (minimal variance sampling: Ibragimov and Gusev, 2019).
#pragma once

#include <optional>
#include <vector>

#include "gradient/survey.hpp"
#include "gradient/words.hpp"

namespace covey {

// A row's chance is its size over the threshold.
struct Chances {
  // A hessian's worth in gradients, without which a row that fits well could never be drawn.
  double hessian_worth;
  double threshold;

  double of(double gradient, double hessian) const {
    constexpr double kLeast = 1.0 / 256;  // It bounds the weights.
    const double chance = (std::abs(gradient) + hessian_worth * hessian) * (1 / threshold);
    return std::min(std::max(chance, kLeast), 1.0);
  }

  // Bounds all rows' derivatives, given those of the kept ones. Any larger row would be certain.
  Largest bounds(const Largest& of_kept) const {
    return {std::max(of_kept.gradient, threshold),
            std::max(of_kept.hessian, threshold / hessian_worth)};
  }
};

// Aims to keep care × √(rows × leaves), where rows with next to no gradient do not count. Returns
// nothing if that is most of them.
std::optional<Chances> choose_chances(const BinnedTable& table, Derivatives derivatives,
                                      const Sample& sample, size_t n_leaves, double care);

// The kept rows of a dense table, moved together so that a tree's nodes find them in the cache.
class ThinnedTable {
 public:
  explicit ThinnedTable(const BinnedTable& whole);

  void draw(Derivatives derivatives, Rows rows, const Chances& chances, uint64_t seed, Pool& pool);

  // It has room for all rows of the whole table, of which the first n_rows() are filled.
  const BinnedTable& table() const { return table_; }
  size_t n_rows() const { return n_rows_; }
  Derivatives derivatives() const { return {gradients_.data(), hessians_.data()}; }

 private:
  void copy(Derivatives derivatives, Rows kept, const Chances& chances, size_t first);

  const BinnedTable& whole_;
  BinnedTable table_;
  Buffer<Row> positions_;
  Buffer<double> gradients_, hessians_;
  size_t n_rows_ = 0;
};

}  // namespace covey
