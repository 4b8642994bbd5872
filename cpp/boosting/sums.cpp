#include "boosting/sums.hpp"

#include "runtime/cpu.hpp"
#include "runtime/fixed_point.hpp"

namespace covey {
namespace {

template <class CodeAt>
std::vector<double> sum_with(const double* values, CodeAt code_at, size_t n, size_t n_codes,
                             const Shard& shard) {
  std::vector<int64_t> bounds(n_codes);
  vectorized([=, first = bounds.data()] {
    int64_t* __restrict own = first;
    for (size_t i = 0; i < n; ++i) {
      own[code_at(i)] = std::max(own[code_at(i)], bits_of(values[i]) & INT64_MAX);
    }
  });
  shard.max(bounds.data(), n_codes);

  std::vector<FixedPoint> scales;
  for (int64_t bound : bounds) {
    scales.emplace_back(std::isfinite(from_bits(bound)) ? from_bits(bound) : 0, INT32_MAX);
  }
  std::vector<int64_t> digits(2 * n_codes);
  vectorized([=, first = digits.data(), scale_of = scales.data()] {
    auto* __restrict own = reinterpret_cast<uint64_t*>(first);  // A term that is not finite wraps.
    for (size_t i = 0; i < n; ++i) {
      const auto [high, low] = scale_of[code_at(i)].digits(values[i]);
      own[2 * code_at(i)] += static_cast<uint64_t>(high);
      own[2 * code_at(i) + 1] += static_cast<uint64_t>(low);
    }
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

}  // namespace

std::vector<double> sums_by_code(const double* values, const int32_t* codes, size_t n_values,
                                 size_t n_codes, const Shard& shard) {
  if (codes == nullptr)
    return sum_with(values, [](size_t) { return size_t{0}; }, n_values, 1, shard);
  return sum_with(
      values, [codes](size_t i) { return static_cast<size_t>(codes[i]); }, n_values, n_codes,
      shard);
}

}  // namespace covey
