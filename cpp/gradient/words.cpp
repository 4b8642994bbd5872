#include "gradient/words.hpp"

#include <algorithm>
#include <cfloat>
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

Scale find_scale(Derivatives derivatives, Rows rows, double centre, Pool& pool) {
  struct Largest {
    int64_t gradient = 0, hessian = 0;
  };
  const auto find_largest = [=](size_t n, auto row_at) {
    int64_t gradient = 0, hessian = 0;
    for (size_t i = 0; i < n; ++i) {
      const double g = derivatives.gradients[row_at(i)], h = derivatives.hessians[row_at(i)];
      gradient = std::max(gradient, bits_of(g - centre * h) & INT64_MAX);
      hessian = std::max(hessian, bits_of(h) & INT64_MAX);
    }
    return Largest{gradient, hessian};
  };
  Largest all;
  for (const Largest& block : map_blocks<Largest>(rows, pool, find_largest)) {
    all = {std::max(all.gradient, block.gradient), std::max(all.hessian, block.hessian)};
  }
  require(std::isfinite(from_bits(all.gradient)) && std::isfinite(from_bits(all.hessian)),
          kDiverged);
  return {std::max(from_bits(all.gradient) / kGradientSteps, DBL_MIN),
          std::max(from_bits(all.hessian) / kHessianSteps, DBL_MIN), centre};
}

Quantized quantize(Derivatives derivatives, Rows rows, const Scale& scale, uint32_t dither,
                   Word* words, Pool& pool) {
  const double per_gradient = 1 / scale.gradient_step, per_hessian = 1 / scale.hessian_step;
  const auto quantize_block = [=, centre = scale.centre](size_t n, auto row_at) {
    constexpr int32_t kLift = 1 << 13;  // Makes truncation round down.
    Word sum = 0, squares = 0;
    uint32_t n_weighing = 0;
    for (size_t i = 0; i < n; ++i) {
      const size_t row = row_at(i);
      // Multiples of the golden ratio spread evenly over (0, 1).
      const uint32_t phase = static_cast<uint32_t>(row) * 0x9e3779b9u + dither;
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
    return Quantized{sums_of(sum), static_cast<double>(squares), n_weighing};
  };
  Quantized result;
  for (const Quantized& block : map_blocks<Quantized>(rows, pool, quantize_block)) {
    result = {result.total + block.total, result.squares + block.squares,
              result.n_weighing + block.n_weighing};
  }
  return result;
}

}  // namespace covey
