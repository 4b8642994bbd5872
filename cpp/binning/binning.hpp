// How each column's values map to bins. Bin 0 is "missing" in every column.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "binning/raw_table.hpp"

namespace covey {

constexpr size_t kMaxColumns = size_t{1} << 20;  // A tree's node has 20 bits for its column.
constexpr uint32_t kMaxBins = 1 << 16;           // With the missing bin.
constexpr uint32_t kNarrowBins = 1 << 8;         // Up to here a bin number fits a byte.

enum class ColumnKind : uint8_t { kFloat, kInteger, kCategory };

struct Binning {
  struct Column {
    ColumnKind kind;
    uint32_t n_bins;
    size_t first_edge;
  };
  std::vector<Column> columns;
  // A numeric column has n_bins - 1 ascending edges, of which the first is kMissing. A value's bin
  // is the number of edges below it. A category's bin is its code plus one.
  std::vector<Key> edges;

  bool is_categorical(size_t column) const { return columns[column].kind == ColumnKind::kCategory; }
  uint32_t n_bins(size_t column) const { return columns[column].n_bins; }

  // Throws unless the table has these columns, with values of their types.
  void check(const RawTable& raw) const;

  // Bins kLanes keys. Their searches advance together, so that the loads overlap.
  template <int kLanes, class Bin>
  void search(size_t column, const Key* keys, Bin* bins) const {
    const Column& about = columns[column];
    if (about.kind == ColumnKind::kCategory) {
      for (int i = 0; i < kLanes; ++i) {
        const auto code = static_cast<uint64_t>(keys[i]);
        bins[i] = static_cast<Bin>(code < about.n_bins - 1 ? code + 1 : 0);
      }
      return;
    }
    const Key* first = edges.data() + about.first_edge;
    const Key* at[kLanes];
    for (int i = 0; i < kLanes; ++i) at[i] = first;
    for (size_t length = about.n_bins - 1; length > 1; length -= length / 2) {
      for (int i = 0; i < kLanes; ++i) {
        const Key* middle = at[i] + length / 2;
        at[i] = *middle < keys[i] ? middle : at[i];
      }
    }
    for (int i = 0; i < kLanes; ++i) bins[i] = static_cast<Bin>(at[i] - first + (*at[i] < keys[i]));
  }

  uint16_t bin(size_t column, Key key) const {
    uint16_t bin;
    search<1>(column, &key, &bin);
    return bin;
  }

  // Bins rows [begin, end) of one column of a dense table.
  template <class Bin>
  void bin_rows(const RawTable& raw, size_t column, size_t begin, size_t end, Bin* bins) const {
    constexpr size_t kBatch = 256;
    Key keys[kBatch];
    for (; begin < end; begin += kBatch, bins += kBatch) {
      const size_t n = std::min(kBatch, end - begin);
      raw.columns[column].read(n, [begin](size_t i) { return begin + i; }, keys);
      size_t i = 0;
      for (; i + 8 <= n; i += 8) search<8>(column, keys + i, bins + i);
      for (; i < n; ++i) search<1>(column, keys + i, bins + i);
    }
  }
};

}  // namespace covey
