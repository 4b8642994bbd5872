// The rows of a table that one machine has, and its hook to sum with the machines that have the
// rest.
//
// All of them run the same code, and so make the same calls in the same order. Only integers
// travel, which makes each result the same however the rows are dealt. A table in one place is the
// default.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

namespace covey {

enum class Reduction { kSum, kMax };

struct Shard {
  // Each row's position in the whole table; null if that is its own number. They ascend, except in
  // a thinned table, which is never surveyed.
  const uint32_t* positions = nullptr;
  size_t n_positions = 0, n_rows_elsewhere = 0;
  // Replaces each value by the sum, or the greatest, of all machines' values.
  std::function<void(int64_t*, size_t, Reduction)> all_reduce;

  bool is_whole() const { return !all_reduce; }
  uint32_t position(size_t row) const {
    return positions != nullptr ? positions[row] : static_cast<uint32_t>(row);
  }
  // Returns loop(position_of), which is `position` without its question.
  template <class Loop>
  auto with_positions(const Loop& loop) const {
    if (positions != nullptr) return loop([own = positions](size_t row) { return own[row]; });
    return loop([](size_t row) { return static_cast<uint32_t>(row); });
  }

  void sum(int64_t* values, size_t n) const {
    if (all_reduce) all_reduce(values, n, Reduction::kSum);
  }
  void max(int64_t* values, size_t n) const {
    if (all_reduce) all_reduce(values, n, Reduction::kMax);
  }
  size_t total(size_t own) const {
    auto count = static_cast<int64_t>(own);
    sum(&count, 1);
    return static_cast<size_t>(count);
  }
};

}  // namespace covey
