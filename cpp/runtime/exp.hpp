#pragma once

#include "runtime/bits.hpp"

namespace covey {

// e^x for x <= 0, to 15 digits. Unlike the C library's, it vectorises, and it rounds the same on
// every platform. It writes x = k log 2 + r with |r| <= log 2 / 2, and takes the
// (6, 6) Padé approximant of e^r.
inline double exp_negative(double x) {
  constexpr double kLog2High = 0x1.62e42feep-1, kLog2Low = 0x1.a39ef35793c76p-33;
  constexpr double kRounder = 0x1.8p52;
  x = x > -700 ? x : -700;
  const double rounded = x * (1 / (kLog2High + kLog2Low)) + kRounder;  // k is in the low bits.
  const double k = rounded - kRounder, r = x - k * kLog2High - k * kLog2Low, r2 = r * r;
  const double even = 1 + r2 * (5.0 / 44 + r2 * (1.0 / 792 + r2 * (1.0 / 665280)));
  const double odd = r * (1.0 / 2 + r2 * (1.0 / 66 + r2 * (1.0 / 15840)));
  const uint64_t power = (static_cast<uint64_t>(bits_of(rounded)) + 1023) << 52;
  return (even + odd) / (even - odd) * from_bits(static_cast<int64_t>(power));
}

}  // namespace covey
