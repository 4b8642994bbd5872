#include "gradient/words.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "runtime/bits.hpp"
#include "runtime/cpu.hpp"
#include "runtime/require.hpp"

namespace covey {
namespace {

constexpr size_t kBlock = kRowsPerFlush;

// Returns loop(n, row_at) for each block.
template <class Result, class Loop>
std::vector<Result> map_blocks(Rows rows, Pool& pool, const Loop& loop) {
  std::vector<Result> results((rows.size + kBlock - 1) / kBlock);
  pool.run_blocks(rows.size, kBlock, [&](size_t begin, size_t end, int) {
    results[begin / kBlock] = over_rows({rows.data + begin, end - begin}, loop);
  });
  return results;
}

}  // namespace

Largest find_largest(Derivatives derivatives, Rows rows, double centre, const Shard& shard,
                     Pool& pool) {
  using Bits = std::array<int64_t, 2>;
  const auto find_in_block = [=](size_t n, auto row_at) {
    int64_t gradient = 0, hessian = 0;
    for (size_t i = 0; i < n; ++i) {
      const double g = derivatives.gradients[row_at(i)], h = derivatives.hessians[row_at(i)];
      gradient = std::max(gradient, bits_of(g - centre * h) & INT64_MAX);
      hessian = std::max(hessian, bits_of(h) & INT64_MAX);
    }
    return Bits{gradient, hessian};
  };
  Bits all{};
  for (const Bits& block : map_blocks<Bits>(rows, pool, find_in_block)) {
    all = {std::max(all[0], block[0]), std::max(all[1], block[1])};
  }
  shard.max(all.data(), all.size());
  const Largest largest{from_bits(all[0]), from_bits(all[1]), centre};
  require(std::isfinite(largest.gradient) && std::isfinite(largest.hessian), kDiverged);
  return largest;
}

Quantized quantize(Derivatives derivatives, Rows rows, const Scale& scale, uint32_t dither,
                   Word* words, const Shard& shard, Pool& pool) {
  struct BlockSums {
    Word total, squares;
    uint32_t n_weighing;
  };
  const double per_gradient = 1 / scale.gradient_step, per_hessian = 1 / scale.hessian_step;
  const auto quantize_block = [=, centre = scale.centre](size_t n, auto row_at, auto position_of) {
    constexpr int32_t kLift = 1 << 13;  // Makes truncation round down.
    Word sum = 0, squares = 0;
    uint32_t n_weighing = 0;
    for (size_t i = 0; i < n; ++i) {
      const size_t row = row_at(i);
      // Multiples of the golden ratio spread evenly over (0, 1).
      const uint32_t phase = position_of(row) * 0x9e3779b9u + dither;
      const double nudge = static_cast<int32_t>(phase >> 15 | 1) * 0x1p-17;
      const double g = derivatives.gradients[row], h = derivatives.hessians[row];
      const int32_t gradient =
          static_cast<int32_t>((g - centre * h) * per_gradient + (nudge + kLift)) - kLift;
      const int32_t hessian = std::max(0, static_cast<int32_t>(h * per_hessian + nudge));
      sum += words[row] = static_cast<Word>(static_cast<uint32_t>(gradient)) << kGradientShift |
                          static_cast<uint32_t>(hessian << kHessianShift | 1);
      squares += static_cast<uint32_t>(gradient * gradient);
      n_weighing += hessian > 0;
    }
    return BlockSums{sum, squares, n_weighing};
  };
  const auto blocks = map_blocks<BlockSums>(rows, pool, [&](size_t n, auto row_at) {
    return shard.with_positions(
        [&](auto position_of) { return quantize_block(n, row_at, position_of); });
  });

  Sums total;
  int64_t all[2 + kIntegersASum] = {};
  for (const BlockSums& block : blocks) {
    total = total + sums_of(block.total);
    all[0] += static_cast<int64_t>(block.squares);
    all[1] += block.n_weighing;
  }
  to_integers(total, all + 2);
  shard.sum(all, std::size(all));
  return {from_integers(all + 2), static_cast<double>(all[0]), static_cast<uint32_t>(all[1])};
}

}  // namespace covey
