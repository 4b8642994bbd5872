// The caller's values, read in place, and the integer keys that put them all in one order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "runtime/bits.hpp"

namespace covey {

// Keys order as their values do and merge none of them, so one search serves every column type.
using Key = int64_t;
constexpr Key kMissing = INT64_MIN;

inline Key to_key(int64_t value) { return value; }
inline Key to_key(double value) {
  const int64_t bits = bits_of(value + 0.0);  // Adding zero turns -0 into +0.
  return value != value ? kMissing : bits ^ ((bits >> 63) & INT64_MAX);
}
inline Key to_key(float value) { return to_key(static_cast<double>(value)); }
inline double to_double(Key key) { return from_bits(key ^ ((key >> 63) & INT64_MAX)); }

enum class ValueType : uint8_t { kFloat32, kFloat64, kInt64 };

struct RawColumn {
  const char* data = nullptr;
  ptrdiff_t stride = 0;  // In bytes.
  ValueType type = ValueType::kFloat64;

  // Writes the keys of rows row_at(0) ... row_at(n - 1).
  template <class RowAt>
  void read(size_t n, const RowAt& row_at, Key* keys) const {
    const auto read_as = [&, data = data, stride = stride](auto value) {
      for (size_t i = 0; i < n; ++i) {
        std::memcpy(&value, data + static_cast<ptrdiff_t>(row_at(i)) * stride, sizeof value);
        keys[i] = to_key(value);
      }
    };
    if (type == ValueType::kFloat32) return read_as(float{});
    if (type == ValueType::kFloat64) return read_as(double{});
    read_as(int64_t{});
  }

  Key key(size_t row) const {
    Key key;
    read(1, [row](size_t) { return row; }, &key);
    return key;
  }
};

// Dense columns of any stride, or compressed sparse rows.
struct RawTable {
  size_t n_rows = 0;
  size_t n_columns = 0;
  std::vector<RawColumn> columns;

  const int64_t* row_start = nullptr;
  const int32_t* entry_column = nullptr;
  RawColumn entry_value;

  bool is_sparse() const { return row_start != nullptr; }
};

}  // namespace covey
