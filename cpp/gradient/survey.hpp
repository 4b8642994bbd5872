// A look at a few rows that are spread evenly over the whole table, whichever shards have them.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "binning/table.hpp"
#include "runtime/bits.hpp"

namespace covey {

// Uniform on [0, 1). Unlike SplitMix64, a hash of 32 bits vectorises.
inline double lot_of(uint32_t position, uint32_t seed) {
  uint32_t bits = (position + seed) * 0x9e3779b9u;
  bits = (bits ^ bits >> 16) * 0x85ebca6bu;
  bits = (bits ^ bits >> 13) * 0xc2b2ae35u;
  return static_cast<int32_t>(bits >> 1) * 0x1p-31;
}

// Some of a shard's rows, and how many the shards have together.
struct Sample {
  Rows rows;
  size_t size;
};

// Returns measure(row), which is kWidth numbers, for about `n_wanted` of the sample's rows. One
// position is tried in each of equal stretches, jittered in case the rows are periodic.
template <size_t kWidth, class Measure>
std::vector<std::array<double, kWidth>> survey(const Sample& sample, size_t n_wanted,
                                               size_t n_table_rows, const Shard& shard,
                                               const Measure& measure) {
  constexpr size_t kMostTries = 16;  // For each row that is wanted.
  const size_t n_tried =
      std::min({n_table_rows, n_wanted * n_table_rows / sample.size, n_wanted * kMostTries});
  const double stretch = static_cast<double>(n_table_rows) / static_cast<double>(n_tried);
  // A try that finds a row has a 1, and then the bits of its numbers. Other shards add zeros.
  std::vector<int64_t> found(n_tried * (kWidth + 1));
  const Row *next = sample.rows.begin(), *end = sample.rows.end();
  for (uint32_t i = 0; i < n_tried && next < end; ++i) {
    const auto wanted =
        static_cast<uint32_t>(n_tried == n_table_rows ? i : (i + lot_of(i, 0)) * stretch);
    if (shard.position(*next) > wanted) continue;
    // Positions ascend, so the row is no further on than this; and just there if none is left out.
    const Row* furthest = next + std::min<size_t>(wanted - shard.position(*next), end - next - 1);
    const auto is_before = [&](Row row) { return shard.position(row) < wanted; };
    next = shard.position(*furthest) <= wanted ? furthest
                                               : std::partition_point(next, furthest, is_before);
    if (shard.position(*next) != wanted) continue;
    const std::array<double, kWidth> numbers = measure(*next);
    found[i * (kWidth + 1)] = 1;
    std::transform(numbers.begin(), numbers.end(), &found[i * (kWidth + 1) + 1], bits_of);
  }
  shard.sum(found.data(), found.size());
  std::vector<std::array<double, kWidth>> measures;
  measures.reserve(n_tried);
  for (auto at = found.begin(); at != found.end(); at += kWidth + 1) {
    if (*at != 0)
      std::transform(at + 1, at + 1 + kWidth, measures.emplace_back().begin(), from_bits);
  }
  return measures;
}

}  // namespace covey
