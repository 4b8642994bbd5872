#include "boosting/sampling.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/random.hpp"

namespace covey {
namespace {

bool is_drawn(uint64_t seed, Row row, double share) {
  return static_cast<int64_t>(splitmix(seed, row) >> 11) < static_cast<int64_t>(share * 0x1p53);
}

}  // namespace

std::vector<Row> sample_uniformly(Rows rows, double share, uint64_t seed) {
  std::vector<Row> sample(rows.size);
  size_t n = 0;
  for (Row row : rows) {
    sample[n] = row;
    n += is_drawn(seed, row, share);
  }
  if (n == 0) return {rows[Random(seed).below(static_cast<uint32_t>(rows.size))]};
  sample.resize(n);
  return sample;
}

std::vector<Row> sample_one_side(Rows rows, double top_share, double other_share, uint64_t seed,
                                 double* gradients, double* hessians, size_t n_scores,
                                 size_t n_rows, Pool& pool) {
  const auto size_of = [=](Row row) {
    double size = 0;
    for (size_t k = 0; k < n_scores; ++k) size += std::abs(gradients[k * n_rows + row]);
    return size == size ? size : 0;
  };
  // Any threshold keeps the sums unbiased, so one from a few thousand rows will do.
  std::vector<double> sizes(std::min<size_t>(rows.size, 4096));
  for (size_t i = 0; i < sizes.size(); ++i) sizes[i] = size_of(rows[i * rows.size / sizes.size()]);
  const auto rank = static_cast<size_t>((1 - top_share) * static_cast<double>(sizes.size() - 1));
  std::nth_element(sizes.begin(), sizes.begin() + rank, sizes.end());
  const double threshold = sizes[rank], chance = std::min(1.0, other_share / (1 - top_share));

  static constexpr size_t kBlock = 16384;
  Buffer<Row> kept(rows.size);
  std::vector<size_t> n_kept((rows.size + kBlock - 1) / kBlock);
  pool.run_blocks(rows.size, kBlock, [&](size_t begin, size_t end, int) {
    size_t at = begin;
    for (size_t i = begin; i < end; ++i) {
      kept[at] = rows[i];
      at += int{size_of(rows[i]) > threshold} | int{is_drawn(seed, rows[i], chance)};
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
  if (sample.empty()) sample.assign(rows.begin(), rows.end());
  return sample;
}

}  // namespace covey
