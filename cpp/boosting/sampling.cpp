#include "boosting/sampling.hpp"

#include <algorithm>
#include <cmath>

#include "gradient/survey.hpp"
#include "runtime/random.hpp"

namespace covey {
namespace {

// Uniform below 2^53.
int64_t ticket_of(uint64_t seed, uint32_t position) {
  return static_cast<int64_t>(splitmix(seed, position) >> 11);
}

bool is_drawn(uint64_t seed, uint32_t position, double share) {
  return ticket_of(seed, position) < static_cast<int64_t>(share * 0x1p53);
}

// Returns this shard's rows with a ticket below the limit.
std::vector<Row> rows_below(int64_t limit, Rows rows, uint64_t seed, const Shard& shard) {
  std::vector<Row> sample(rows.size);
  size_t n = 0;
  shard.with_positions([&](auto position_of) {
    for (Row row : rows) {
      sample[n] = row;
      n += ticket_of(seed, position_of(row)) < limit;
    }
  });
  sample.resize(n);
  return sample;
}

}  // namespace

std::vector<Row> sample_uniformly(Rows rows, double share, uint64_t seed, const Shard& shard) {
  std::vector<Row> sample = rows_below(static_cast<int64_t>(share * 0x1p53), rows, seed, shard);
  if (shard.total(sample.size()) > 0) return sample;
  int64_t minus_least = -INT64_MAX + 1;
  for (Row row : rows) minus_least = std::max(minus_least, -ticket_of(seed, shard.position(row)));
  shard.max(&minus_least, 1);
  return rows_below(1 - minus_least, rows, seed, shard);
}

std::vector<Row> sample_one_side(Rows rows, double top_share, double other_share, uint64_t seed,
                                 double* gradients, double* hessians, size_t n_scores,
                                 size_t n_rows, const Shard& shard, Pool& pool) {
  const auto size_of = [=](Row row) {
    double size = 0;
    for (size_t k = 0; k < n_scores; ++k) size += std::abs(gradients[k * n_rows + row]);
    return size == size ? size : 0;
  };
  // Any threshold keeps the sums unbiased, so one from a few thousand rows will do.
  const Sample all{rows, shard.total(rows.size)};
  if (all.size == 0) return {};
  auto sizes = survey<1>(all, 4096, n_rows + shard.n_rows_elsewhere, shard,
                         [&](Row row) { return std::array{size_of(row)}; });
  if (sizes.empty()) sizes.push_back({0});
  const auto rank = static_cast<size_t>((1 - top_share) * static_cast<double>(sizes.size() - 1));
  std::nth_element(sizes.begin(), sizes.begin() + rank, sizes.end());
  const double threshold = sizes[rank][0], chance = std::min(1.0, other_share / (1 - top_share));

  static constexpr size_t kBlock = 16384;
  Buffer<Row> kept(rows.size);
  std::vector<size_t> n_kept((rows.size + kBlock - 1) / kBlock);
  pool.run_blocks(rows.size, kBlock, [&](size_t begin, size_t end, int) {
    size_t at = begin;
    for (size_t i = begin; i < end; ++i) {
      kept[at] = rows[i];
      at +=
          int{size_of(rows[i]) > threshold} | int{is_drawn(seed, shard.position(rows[i]), chance)};
    }
    n_kept[begin / kBlock] = at - begin;
    const double factors[] = {1 / chance, 1};
    for (size_t i = begin; i < at; ++i) {
      const double factor = factors[size_of(kept[i]) > threshold];
      for (size_t k = 0; k < n_scores; ++k) {
        gradients[k * n_rows + kept[i]] *= factor;
        hessians[k * n_rows + kept[i]] *= factor;
      }
    }
  });
  std::vector<Row> sample;
  for (size_t block = 0; block < n_kept.size(); ++block) {
    const Row* first = &kept[block * kBlock];
    sample.insert(sample.end(), first, first + n_kept[block]);
  }
  if (shard.total(sample.size()) == 0) sample.assign(rows.begin(), rows.end());
  return sample;
}

}  // namespace covey
