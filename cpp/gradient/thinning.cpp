#include "gradient/thinning.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "runtime/cpu.hpp"
#include "trees/partition.hpp"

namespace covey {
namespace {

constexpr size_t kLeastRows = 8192;
constexpr double kLeastRowsALeaf = 50;
constexpr double kMostShare = 0.7;      // Drawing more costs what it saves.
constexpr size_t kMostSurveyed = 2048;  // Any threshold keeps the sums unbiased, so few will do.
constexpr size_t kRowsASurveyed = 32;
constexpr size_t kRowsAnOutlier = 512;  // So rare a row is kept anyway, and must not set the scale.
constexpr size_t kRowsAhead = 48;
constexpr size_t kBlock = 8192;

// Kish's effective size, as a share: 1 if the sizes are equal, and small if few rows hold them all.
double effective_share(const std::vector<double>& sizes) {
  // In a copy, since each standard library leaves its own order, and the sums would follow that.
  std::vector<double> ranked = sizes;
  const auto cap = ranked.end() - 1 - ranked.size() / kRowsAnOutlier;
  std::nth_element(ranked.begin(), cap, ranked.end());
  double sum = 0, squares = 0;
  for (double size : sizes) {
    const double capped = std::min(size / *cap, 1.0);
    sum += capped;
    squares += capped * capped;
  }
  return sum * sum / squares / static_cast<double>(sizes.size());
}

// Each step sets aside the rows that have become certain, so the threshold falls to its place.
double threshold_for(const std::vector<double>& sizes, double n_wanted) {
  double threshold = INFINITY;
  for (double before = NAN; !(threshold > 0.9 * before || threshold == 0);) {
    before = threshold;
    double sum = 0, n_certain = 0;
    for (double size : sizes) {
      sum += size < threshold ? size : 0;
      n_certain += size >= threshold;
    }
    threshold = sum / (n_wanted - n_certain);
  }
  return threshold;
}

template <class Bin>
void copy_rows(const Bin* from, size_t width, Rows rows, Bin* to) {
  // Whole words are quicker than a row's exact length, but must not reach another thread's rows.
  constexpr size_t kBytes = kMaxLanes * sizeof(Bin) <= 16 ? 16 : 32;
  const size_t n_last = std::min(rows.size, kBytes / (width * sizeof(Bin)) + 1);
  for (size_t i = 0; i < rows.size - n_last; ++i) {
    prefetch(from + rows[std::min(i + kRowsAhead, rows.size - 1)] * width);
    std::memcpy(to + i * width, from + rows[i] * width, kBytes);
  }
  for (size_t i = rows.size - n_last; i < rows.size; ++i) {
    std::copy_n(from + rows[i] * width, width, to + i * width);
  }
}

}  // namespace

std::optional<Chances> choose_chances(const BinnedTable& table, Derivatives derivatives,
                                      const Sample& sample, size_t n_leaves, double care) {
  if (sample.size < kLeastRows) return {};
  const auto surveyed = survey<2>(sample, std::min(kMostSurveyed, sample.size / kRowsASurveyed),
                                  table.n_rows_in_all(), table.shard, [&](Row row) {
                                    return std::array{std::abs(derivatives.gradients[row]),
                                                      derivatives.hessians[row]};
                                  });
  if (surveyed.empty()) return {};
  double gradients = 0, hessians = 0;
  for (const auto [gradient, hessian] : surveyed) gradients += gradient, hessians += hessian;
  const double worth = 0.5 * gradients / hessians;
  std::vector<double> sizes;
  sizes.reserve(surveyed.size());
  for (const auto [gradient, hessian] : surveyed) sizes.push_back(gradient + worth * hessian);
  const auto is_usable = [](double size) { return size >= 0 && size < INFINITY; };
  if (!std::all_of(sizes.begin(), sizes.end(), is_usable)) return {};

  const auto n_rows = static_cast<double>(sample.size), leaves = static_cast<double>(n_leaves);
  const double n_effective = n_rows * effective_share(sizes);
  // Twice the effective size keeps nearly every row that matters, as of one class among many.
  const double n_wanted = std::max(
      kLeastRowsALeaf * leaves, std::min(2 * n_effective, care * std::sqrt(n_effective * leaves)));
  if (!(n_wanted < kMostShare * n_rows && n_effective > 0)) return {};
  const double threshold =
      threshold_for(sizes, n_wanted / n_rows * static_cast<double>(sizes.size()));
  if (!(threshold > 1e-300)) return {};
  return Chances{worth, threshold};
}

ThinnedTable::ThinnedTable(const BinnedTable& whole)
    : whole_(whole),
      table_(whole.with_empty_tiles()),
      positions_(whole.n_rows),
      gradients_(whole.n_rows),
      hessians_(whole.n_rows) {
  table_.shard.positions = positions_.data();
}

void ThinnedTable::draw(Derivatives derivatives, Rows rows, const Chances& chances, uint64_t seed,
                        Pool& pool) {
  const Shard& shard = whole_.shard;
  const auto draw_lots = [=](size_t n, auto row_at, auto position_of,
                             uint8_t* __restrict is_left_out) {
    for (size_t i = 0; i < n; ++i) {
      const size_t row = row_at(i);
      const double chance = chances.of(derivatives.gradients[row], derivatives.hessians[row]);
      // A derivative that is not a number is kept, so that the search meets it.
      is_left_out[i] = lot_of(position_of(row), static_cast<uint32_t>(seed)) >= chance;
    }
  };
  // Nothing depends on the order of the kept rows, so a block takes the next free places. It copies
  // its rows at once, while their derivatives are in the cache.
  std::atomic<size_t> n_taken{0};
  pool.run_blocks(rows.size, kBlock, [&](size_t begin, size_t end, int) {
    const Rows block{rows.data + begin, end - begin};
    uint8_t is_left_out[kBlock];
    over_rows(block, [&](size_t n, auto row_at) {
      shard.with_positions(
          [&](auto position_of) { draw_lots(n, row_at, position_of, is_left_out); });
    });
    Row kept[kBlock], others[kBlock];
    const size_t n_kept = deal_by_sides(block, is_left_out, kept, others);
    copy(derivatives, {kept, n_kept}, chances, n_taken.fetch_add(n_kept));
  });
  n_rows_ = n_taken;
}

void ThinnedTable::copy(Derivatives derivatives, Rows kept, const Chances& chances, size_t first) {
  vectorized([&, own = chances] {
    double* __restrict gradients = &gradients_[first];
    double* __restrict hessians = &hessians_[first];
    Row* __restrict positions = &positions_[first];
    whole_.shard.with_positions([&](auto position_of) {
      for (size_t i = 0; i < kept.size; ++i) positions[i] = position_of(kept[i]);
    });
    for (size_t i = 0; i < kept.size; ++i) {
      gradients[i] = derivatives.gradients[kept[i]];
      hessians[i] = derivatives.hessians[kept[i]];
    }
    for (size_t i = 0; i < kept.size; ++i) {
      const double weight = 1 / own.of(gradients[i], hessians[i]);
      gradients[i] *= weight;
      hessians[i] *= weight;
    }
  });
  for (size_t index = 0; index < whole_.tiles.size(); ++index) {
    const Tile& from = whole_.tiles[index];
    Tile& to = table_.tiles[index];
    if (from.storage == BinnedColumn::kNarrow) {
      copy_rows(from.narrow.data(), from.width, kept, &to.narrow[first * from.width]);
    } else {
      copy_rows(from.wide.data(), from.width, kept, &to.wide[first * from.width]);
    }
  }
}

}  // namespace covey
