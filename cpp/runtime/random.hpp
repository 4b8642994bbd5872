// SplitMix64 as a counter-based generator. It is part of the model format: a bag's rows are made
// again from its seed, so these constants never change.
#pragma once

#include <cstdint>

namespace covey {

// Output number `index` (from 0) of the SplitMix64 stream that starts at `seed`.
inline uint64_t splitmix(uint64_t seed, uint64_t index) {
  uint64_t z = seed + (index + 1) * 0x9e3779b97f4a7c15ULL;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ULL;
  z = (z ^ (z >> 27)) * 0x94d049bb133111ebULL;
  return z ^ (z >> 31);
}

// Reads one stream in order.
class Random {
 public:
  explicit Random(uint64_t seed) : seed_(seed) {}

  uint64_t next() { return splitmix(seed_, index_++); }
  uint32_t below(uint32_t bound) { return static_cast<uint32_t>((next() >> 32) * bound >> 32); }

 private:
  uint64_t seed_;
  uint64_t index_ = 0;
};

}  // namespace covey
