// Doubles as pairs of integers, whose sums are exact, and so the same in any order.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "runtime/bits.hpp"

namespace covey {

// Each of a term's two digits has up to 50 bits, and 31 where there are billions of terms.
class FixedPoint {
 public:
  struct Digits {
    int64_t high = 0, low = 0;
  };

  // For sums of up to `n_terms`, none of which is larger than a finite `bound`.
  FixedPoint(double bound, size_t n_terms, int most_low_bits = 50) {
    int n_bits = 50, exponent;
    while (n_terms >> (62 - n_bits) != 0) --n_bits;
    std::frexp(bound, &exponent);
    to_high_ = std::ldexp(1.0, n_bits - std::max(exponent, -900));
    to_low_ = std::ldexp(1.0, std::min(n_bits, most_low_bits));
  }

  Digits digits(double term) const {
    const double scaled = term * to_high_, high = scaled + kRounder;
    const double low = (scaled - (high - kRounder)) * to_low_ + kRounder;
    return {integer_in(high), integer_in(low)};
  }

  double value(Digits sum) const {
    return (static_cast<double>(sum.high) + static_cast<double>(sum.low) / to_low_) / to_high_;
  }

 private:
  static constexpr double kRounder = 0x1.8p52;  // Adding it leaves an integer in the mantissa.

  static int64_t integer_in(double rounded) {
    return static_cast<int64_t>(static_cast<uint64_t>(bits_of(rounded)) - bits_of(kRounder));
  }

  double to_high_, to_low_;
};

}  // namespace covey
