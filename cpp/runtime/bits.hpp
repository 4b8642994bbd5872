#pragma once

#include <cstdint>
#include <cstring>

namespace covey {

// Doubles that are not negative order as their bits do. A loop that takes the maximum of the bits
// vectorises without fast-math, which one on the doubles does not.
inline int64_t bits_of(double value) {
  int64_t bits;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

inline double from_bits(int64_t bits) {
  double value;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

}  // namespace covey
