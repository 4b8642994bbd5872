#include "resampling/sampler.hpp"

#include <limits>
#include <numeric>
#include <utility>

#include "runtime/require.hpp"

namespace covey {

Sampler::Sampler(uint32_t n_rows, Choice choice, Numbers n_units, Numbers n_draws, Numbers begin,
                 Numbers end, Numbers order)
    : n_rows_(n_rows),
      choice_(choice),
      n_units_(std::move(n_units)),
      n_draws_(std::move(n_draws)),
      begin_(std::move(begin)),
      end_(std::move(end)),
      order_(std::move(order)) {
  require(!n_units_.empty() && n_units_.size() == n_draws_.size(),
          "Each stratum needs a number of units and a number of draws.");
  uint64_t total_units = 0;
  for (size_t s = 0; s < n_units_.size(); ++s) {
    require(n_units_[s] > 0, "A stratum is empty.");
    require(choice_ != Choice::kWithoutReplacement || n_draws_[s] <= n_units_[s],
            "Cannot draw more units than there are without replacement.");
    total_units += n_units_[s];
  }
  require(total_units <= std::numeric_limits<uint32_t>::max(), "There are too many units.");
  require(n_rows_ > 0, "There are no rows to draw.");
  require(all_below(order_, n_rows_), "A row number is out of range.");

  const uint64_t n_positions = order_.empty() ? n_rows_ : order_.size();
  if (begin_.empty()) {
    require(total_units <= n_positions, "There are more units than rows.");
  } else {
    require(begin_.size() == total_units && end_.size() == total_units,
            "Each unit needs a beginning and an end.");
    require(all_below(end_, n_positions + 1), "A unit ends after the last row.");
  }
}

void Sampler::count(uint64_t seed, uint64_t index, uint32_t* counts) const {
  fold(seed, index, counts, [](uint32_t* counted, size_t row) { ++counted[row]; });
}

std::pair<size_t, double> Sampler::sum(uint64_t seed, uint64_t index, const double* values) const {
  // Two sums take turns, so that an addition need not wait for the one before it.
  struct Sums {
    double next = 0;
    size_t size = 0;
    double other = 0;
  };
  const Sums total = fold(seed, index, Sums{}, [values](Sums& sums, size_t row) {
    sums.next = std::exchange(sums.other, sums.next + values[row]);
    ++sums.size;
  });
  return {total.size, total.next + total.other};
}

Sampler::Numbers Sampler::shuffled(uint64_t stream, uint32_t n_units, uint32_t n_draws) {
  Numbers units(n_units);
  std::iota(units.begin(), units.end(), 0u);
  Random random(stream);
  for (uint32_t i = 0; i < n_draws; ++i) std::swap(units[i], units[i + random.below(n_units - i)]);
  units.resize(n_draws);
  return units;
}

}  // namespace covey
