#include "gradient/histogram.hpp"

#include <utility>

#include "runtime/cpu.hpp"

namespace covey {
namespace {

constexpr size_t kRowsAhead = 24;  // Far enough to cover a miss of the L2 cache.

// The width is a template argument so that the lanes unroll, each with a constant offset.
template <class Bin, size_t... kLanes>
void add_dense(const Bin* bins, size_t lane_slots, Rows rows, const Word* words, Word* slots,
               std::index_sequence<kLanes...>) {
  constexpr size_t kWidth = sizeof...(kLanes);
  const size_t step = sizeof(Bin) == 1 ? kNarrowLaneSlots : lane_slots;
  const auto add_row = [=](size_t row) {
    const Bin* __restrict of_row = bins + row * kWidth;
    Word* __restrict into = slots;
    const Word word = words[row];
    ((into[kLanes * step + of_row[kLanes]] += word), ...);
  };
  size_t i = 0;
  if (rows[rows.size - 1] - rows[0] >= 2 * rows.size) {
    for (; i + kRowsAhead < rows.size; ++i) {
      const size_t ahead = rows[i + kRowsAhead];
      prefetch(bins + ahead * kWidth);
      prefetch(bins + ahead * kWidth + kWidth - 1);
      prefetch(words + ahead);
      add_row(rows[i]);
    }
  }
  for (; i < rows.size; ++i) add_row(rows[i]);
}

template <size_t kWidth, class Bin>
void add_dense(const Tile& tile, const Bin* bins, Rows rows, const Word* words, Word* slots) {
  if constexpr (kWidth > 1) {
    if (tile.width < kWidth) return add_dense<kWidth - 1>(tile, bins, rows, words, slots);
  }
  add_dense(bins, tile.lane_slots, rows, words, slots, std::make_index_sequence<kWidth>());
}

void add_sparse(const Tile& tile, Rows rows, const Word* words, Word* slots) {
  const size_t* start = tile.row_start.data();
  const uint16_t* entries = tile.wide.data();
  for (size_t i = 0; i < rows.size; ++i) {
    if (i + kRowsAhead < rows.size) {
      prefetch(start + rows[i + kRowsAhead]);
      prefetch(words + rows[i + kRowsAhead]);
      prefetch(entries + start[rows[i + kRowsAhead / 2]]);
    }
    const Word word = words[rows[i]];
    for (size_t entry = start[rows[i]], end = start[rows[i] + 1]; entry < end; ++entry) {
      slots[entries[entry]] += word;
    }
  }
}

}  // namespace

void add_rows(const Tile& tile, Rows rows, const Word* words, Word* slots) {
  switch (tile.storage) {
    case BinnedColumn::kNarrow:
      return add_dense<kMaxLanes>(tile, tile.narrow.data(), rows, words, slots);
    case BinnedColumn::kWide:
      return add_dense<kMaxLanes>(tile, tile.wide.data(), rows, words, slots);
    case BinnedColumn::kSparse:
      return add_sparse(tile, rows, words, slots);
  }
}

}  // namespace covey
