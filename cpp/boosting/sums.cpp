#include "boosting/sums.hpp"

#include "runtime/cpu.hpp"
#include "runtime/fixed_point.hpp"

namespace covey {
namespace {

int64_t size_of(double value) { return bits_of(value) & INT64_MAX; }

// Writes the bits of each code's largest value.
void find_bounds(const double* values, const int32_t* codes, size_t n, int64_t* bounds) {
  if (codes == nullptr) {
    int64_t bound = 0;
    for (size_t i = 0; i < n; ++i) bound = std::max(bound, size_of(values[i]));
    bounds[0] = bound;
    return;
  }
  for (size_t i = 0; i < n; ++i) bounds[codes[i]] = std::max(bounds[codes[i]], size_of(values[i]));
}

// Writes two digits for each code. They are unsigned, since a term that is not finite wraps round.
void add_digits(const double* values, const int32_t* codes, size_t n, const FixedPoint* scales,
                uint64_t* digits) {
  if (codes == nullptr) {
    uint64_t high = 0, low = 0;
    for (size_t i = 0; i < n; ++i) {
      const FixedPoint::Digits term = scales[0].digits(values[i]);
      high += term.high, low += term.low;
    }
    digits[0] = high, digits[1] = low;
    return;
  }
  for (size_t i = 0; i < n; ++i) {
    const FixedPoint::Digits term = scales[codes[i]].digits(values[i]);
    digits[2 * codes[i]] += term.high, digits[2 * codes[i] + 1] += term.low;
  }
}

}  // namespace

std::vector<double> sums_by_code(const double* values, const int32_t* codes, size_t n_values,
                                 size_t n_codes, const Shard& shard) {
  std::vector<int64_t> bounds(n_codes);
  vectorized([&] { find_bounds(values, codes, n_values, bounds.data()); });
  shard.max(bounds.data(), n_codes);

  std::vector<FixedPoint> scales;
  for (int64_t bound : bounds) {
    scales.emplace_back(std::isfinite(from_bits(bound)) ? from_bits(bound) : 0, INT32_MAX);
  }
  std::vector<int64_t> digits(2 * n_codes);
  vectorized([&] {
    add_digits(values, codes, n_values, scales.data(), reinterpret_cast<uint64_t*>(digits.data()));
  });
  shard.sum(digits.data(), digits.size());

  std::vector<double> sums;
  for (size_t code = 0; code < n_codes; ++code) {
    const double bound = from_bits(bounds[code]);
    sums.push_back(std::isfinite(bound)
                       ? scales[code].value({digits[2 * code], digits[2 * code + 1]})
                       : bound);
  }
  return sums;
}

}  // namespace covey
