// The one loop that is written in AVX2 intrinsics, because no compiler finds its shuffle.
#pragma once

#include "runtime/cpu.hpp"

#ifdef COVEY_AVX2
#include <immintrin.h>

#include <array>

namespace covey {

// For each 8-bit mask, the positions of its set bits, one to a byte.
inline constexpr std::array<uint64_t, 256> kSetBits = [] {
  std::array<uint64_t, 256> table{};
  for (unsigned mask = 0; mask < 256; ++mask) {
    for (unsigned bit = 8; bit-- > 0;) {
      if (mask >> bit & 1) table[mask] = table[mask] << 8 | bit;
    }
  }
  return table;
}();

// Writes the chosen ones of eight rows to the front of to[0..8).
__attribute__((target("avx2"))) inline void compress(__m256i rows, unsigned chosen, uint32_t* to) {
  const __m256i order = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(kSetBits[chosen]));
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), _mm256_permutevar8x32_epi32(rows, order));
}

// Sends each row left or right as its side is 0 or 1, and returns how many went right. `n` is a
// multiple of 8, both outputs have room for n rows, and `left` may overlap `rows` from before.
__attribute__((target("avx2,popcnt"))) inline size_t deal_by_eights(const uint32_t* rows,
                                                                    const uint8_t* sides, size_t n,
                                                                    uint32_t* left,
                                                                    uint32_t* right) {
  size_t n_right = 0;
  for (size_t i = 0; i < n; i += 8) {
    // The product gathers the low bit of each byte in the top byte.
    const auto mask =
        static_cast<unsigned>(load_little_endian(sides + i) * 0x0102040810204080 >> 56);
    const __m256i eight = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(rows + i));
    compress(eight, mask ^ 255, left + i - n_right);
    compress(eight, mask, right + n_right);
    n_right += __builtin_popcount(mask);
  }
  return n_right;
}

}  // namespace covey
#endif
