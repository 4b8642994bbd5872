// A table as bin numbers: by column for partitioning, and in row-major tiles for histograms.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "binning/binning.hpp"
#include "runtime/buffer.hpp"
#include "runtime/cpu.hpp"
#include "runtime/pool.hpp"
#include "runtime/shard.hpp"

namespace covey {

using Row = uint32_t;

// A run of ascending row numbers.
struct Rows {
  const Row* data;
  size_t size;
  Row operator[](size_t i) const { return data[i]; }
  const Row* begin() const { return data; }
  const Row* end() const { return data + size; }
};

// Returns loop(n, row_at) for some rows. Consecutive ones need no lookup, and so vectorise.
template <class Loop>
auto over_rows(Rows rows, const Loop& loop) {
  const size_t n = rows.size, first = rows[0];
  return vectorized([&] {
    if (rows[n - 1] - first == n - 1) return loop(n, [first](size_t i) { return first + i; });
    return loop(n, [listed = rows.data](size_t i) { return size_t{listed[i]}; });
  });
}

struct BinnedColumn {
  enum Storage : uint8_t { kNarrow, kWide, kSparse };
  Storage storage = kNarrow;
  uint16_t zero_bin = 0;    // Sparse: the bin of every row that has no entry.
  uint32_t tile_width = 0;  // Dense: the step from one row to the next in `in_tile`.
  uint8_t shift = 0;        // Dense: where its bits are, if it shares a lane of `in_tile`.
  uint16_t mask = UINT16_MAX;
  const void* bins = nullptr;  // Bytes if narrow, else 16 bits; for each row, or for each entry.
  const void* in_tile = nullptr;
  Rows entries{nullptr, 0};  // Sparse: the rows outside the zero bin.
  size_t n_entries = 0;      // Sparse: the number of those in all shards.

  bool is_sparse() const { return storage == kSparse; }

  // Calls visit(bins) with a dense column's bins in their own type.
  template <class Visit>
  auto with_bins(const Visit& visit) const {
    return storage == kNarrow ? visit(static_cast<const uint8_t*>(bins))
                              : visit(static_cast<const uint16_t*>(bins));
  }

  // Writes the bins of rows [begin, end), wherever they are kept.
  template <class Bin>
  void read(size_t begin, size_t end, Bin* __restrict to) const {
    if (is_sparse()) {
      std::fill_n(to, end - begin, static_cast<Bin>(zero_bin));
      size_t entry = std::lower_bound(entries.begin(), entries.end(), begin) - entries.begin();
      for (; entry < entries.size && entries[entry] < end; ++entry) {
        to[entries[entry] - begin] = static_cast<Bin>(static_cast<const uint16_t*>(bins)[entry]);
      }
      return;
    }
    with_bins([&](const auto* own) {
      if (own != nullptr) {
        for (size_t row = begin; row < end; ++row) to[row - begin] = static_cast<Bin>(own[row]);
        return;
      }
      const auto* lane = static_cast<decltype(own)>(in_tile);
      const uint32_t own_shift = shift, own_mask = mask;
      for (size_t row = begin, step = tile_width; row < end; ++row) {
        to[row - begin] = static_cast<Bin>(lane[row * step] >> own_shift & own_mask);
      }
    });
  }

  // Calls visit(position in rows, bin) for each entry of a sparse column among `rows`. Each list
  // gallops to catch up with the other, so the cost follows the shorter one.
  template <class Visit>
  void for_each_entry(Rows rows, const Visit& visit) const {
    const auto catch_up = [](Rows list, size_t at, Row target) {
      size_t step = 1;
      for (; at + step < list.size && list[at + step] < target; step *= 2) at += step;
      for (step /= 2; step > 0; step /= 2) {
        at += at + step < list.size && list[at + step] < target ? step : 0;
      }
      return at + 1;
    };
    for (size_t position = 0, entry = 0; position < rows.size && entry < entries.size;) {
      if (rows[position] < entries[entry]) {
        position = catch_up(rows, position, entries[entry]);
      } else if (entries[entry] < rows[position]) {
        entry = catch_up(entries, entry, rows[position]);
      } else {
        visit(position++, static_cast<const uint16_t*>(bins)[entry++]);
      }
    }
  }
};

// A few columns stored row by row, whose histograms are filled together. A dense tile has `width`
// lanes of `lane_slots` histogram slots each; a lane is a column, a pack of columns with
// few bins, or a bundle of sparse columns.
struct Tile {
  struct Member {
    uint32_t column;
    uint32_t first_slot;
  };
  // Columns that share a byte, and so an update. Their sums are the margins of the lane's slots,
  // and have slots of their own after all the lanes.
  struct Pack {
    struct Field {
      uint32_t n_bins, shift, first_slot;
    };
    size_t lane;
    std::vector<Field> fields;  // From the highest bits down.
  };
  BinnedColumn::Storage storage = BinnedColumn::kNarrow;
  std::vector<Member> members;
  std::vector<Pack> packs;
  size_t width = 0;  // Sparse: the mean number of entries in a row, rounded up.
  size_t lane_slots = 0;
  size_t n_slots = 0;
  size_t n_bins = 0;        // Of all members.
  size_t most_entries = 0;  // The most rows that any one member counts.
  Buffer<uint8_t> narrow;
  Buffer<uint16_t> wide;          // Wide: bins. Sparse: each entry's slot.
  std::vector<size_t> row_start;  // Sparse.
};

// 14 lanes of 8-byte slots take 29 KB, which leaves a 32 KB L1 cache some room for the rows. A lane
// is one cache line longer than it need be, so that the lanes' low bins fall in different sets.
constexpr size_t kMaxLanes = 14;
constexpr size_t kNarrowLaneSlots = kNarrowBins + 8;

class BinnedTable {
 public:
  // Columns are stored sparse or dense according to `nonzero_share`, whatever their container.
  BinnedTable(std::shared_ptr<const Binning> binning, const RawTable& raw,
              const std::vector<double>& nonzero_share, Pool& pool);

  // A shard of a table, whose rows come already binned: `append` them all, and then `finish`.
  BinnedTable(std::shared_ptr<const Binning> binning, size_t n_rows,
              const std::vector<double>& nonzero_share);
  // Each column has n bins: next in `narrow` if a byte holds them, and else in `wide`.
  void append(const uint8_t* narrow, const uint16_t* wide, size_t n);
  void finish(Shard own);

  size_t n_rows_in_all() const { return n_rows + shard.n_rows_elsewhere; }

  // Frees the dense columns' own bins, which halves the table. Only boosting can do without them.
  void keep_only_tiles();

  bool has_sparse_columns() const { return !entries_.empty(); }

  // A table of the same dense columns that keeps only its tiles, whose rows are yet to be written.
  BinnedTable with_empty_tiles() const;

  std::shared_ptr<const Binning> binning;
  size_t n_rows;
  Shard shard;
  std::vector<BinnedColumn> columns;
  std::vector<uint32_t> informative;  // The columns whose rows are not all in one bin.
  std::vector<Tile> tiles;            // They hold the informative columns.

 private:
  BinnedTable() = default;
  void lay_out(const std::vector<double>& nonzero_share);
  void fill_from_dense(const RawTable& raw, Pool& pool);
  void fill_from_sparse(const RawTable& raw, Pool& pool);
  template <class Visit>
  void write_bins(size_t column, const Visit& visit);
  template <class Bin>
  void append_column(size_t index, const Bin* bins, size_t n);
  void find_informative();

  struct Entries {
    std::vector<Row> rows;
    std::vector<uint16_t> bins;
  };
  Buffer<uint8_t> narrow_;
  Buffer<uint16_t> wide_;
  std::vector<Entries> entries_;
  size_t n_written_ = 0;
};

}  // namespace covey
