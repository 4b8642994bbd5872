#include "gradient/histogram.hpp"

#include <numeric>
#include <utility>

#include "runtime/cpu.hpp"

namespace covey {
namespace {

constexpr size_t kRowsAhead = 24;  // Far enough to cover a miss of the L2 cache.

// The width is a template argument so that the lanes unroll, each with a constant offset.
template <size_t kWidth, class Bin>
void add_lanes(const Bin* bins, size_t lane_slots, Rows rows, const Word* words, Word* slots) {
  // The loop is bound by its loads, so a row's bins are read eight bytes at a time.
  static constexpr size_t kPerLoad = 8 / sizeof(Bin), kLoads = (kWidth + kPerLoad - 1) / kPerLoad;
  struct Loaded {
    uint64_t bins[kLoads];
    Word word;
  };
  const auto load = [=](size_t row) {
    Loaded loaded{{}, words[row]};
    for (size_t i = 0; i < kLoads; ++i) {
      loaded.bins[i] = load_little_endian(bins + row * kWidth + i * kPerLoad);
    }
    return loaded;
  };
  const size_t step = sizeof(Bin) == 1 ? kNarrowLaneSlots : lane_slots;
  const auto add = [=](const Loaded& row) {
    for (size_t lane = 0; lane < kWidth; ++lane) {
      const uint64_t packed = row.bins[lane / kPerLoad];
      slots[lane * step + static_cast<Bin>(packed >> 64 / kPerLoad * (lane % kPerLoad))] +=
          row.word;
    }
  };
  // A load can be held up by earlier stores whose addresses are not yet known. So each row is
  // loaded before the previous one is added, and its number one turn earlier still.
  size_t i = 0;
  if (rows.size > kRowsAhead) {
    Loaded current = load(rows[0]);
    for (size_t next_row = rows[1], ahead = next_row; i + kRowsAhead < rows.size; ++i) {
      const Loaded next = load(next_row);
      next_row = rows[i + 2];
      prefetch(bins + ahead * kWidth);
      prefetch(bins + (ahead + 1) * kWidth);
      prefetch(words + ahead);
      ahead = rows[i + kRowsAhead];
      add(current);
      current = next;
    }
  }
  for (; i < rows.size; ++i) add(load(rows[i]));
}

template <size_t kWidth, class Bin>
void add_dense(const Tile& tile, const Bin* bins, Rows rows, const Word* words, Word* slots) {
  if constexpr (kWidth > 1) {
    if (tile.width < kWidth) return add_dense<kWidth - 1>(tile, bins, rows, words, slots);
  }
  add_lanes<kWidth>(bins, tile.lane_slots, rows, words, slots);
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

// Sums out one field after another, each time leaving the joint sums of the fields below it.
void take_margins(const Tile::Pack& pack, Word* slots) {
  Word* joint = slots + pack.lane * kNarrowLaneSlots;
  for (const Tile::Pack::Field& field : pack.fields) {
    const size_t n_below = size_t{1} << field.shift;
    Word* margin = slots + field.first_slot;
    margin[0] = std::accumulate(joint, joint + n_below, Word{0});
    for (size_t bin = 1; bin < field.n_bins; ++bin) {
      Word* part = joint + bin * n_below;
      Word sum = 0;
      COVEY_INDEPENDENT
      for (size_t i = 0; i < n_below; ++i) {
        sum += part[i];
        joint[i] += std::exchange(part[i], 0);
      }
      margin[bin] = sum;
    }
  }
  joint[0] = 0;
}

}  // namespace

void add_rows(const Tile& tile, Rows rows, const Word* words, Word* slots) {
  switch (tile.storage) {
    case BinnedColumn::kNarrow:
      add_dense<kMaxLanes>(tile, tile.narrow.data(), rows, words, slots);
      return vectorized([&] {
        for (const Tile::Pack& pack : tile.packs) take_margins(pack, slots);
      });
    case BinnedColumn::kWide:
      return add_dense<kMaxLanes>(tile, tile.wide.data(), rows, words, slots);
    case BinnedColumn::kSparse:
      return add_sparse(tile, rows, words, slots);
  }
}

}  // namespace covey
