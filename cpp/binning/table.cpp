#include "binning/table.hpp"

#include <cstring>
#include <numeric>
#include <type_traits>
#include <utility>

#include "binning/binner.hpp"
#include "runtime/require.hpp"

namespace covey {
namespace {

// Below this share of non-zeros a list of entries is smaller and quicker than a byte a row, but it
// takes many such columns to repay the second kind of tile.
constexpr double kSparseShare = 0.1;
constexpr ptrdiff_t kLeastSparseColumns = 32;

}  // namespace

BinnedTable::BinnedTable(std::shared_ptr<const Binning> shared_binning, size_t size,
                         const std::vector<double>& nonzero_share)
    : binning(std::move(shared_binning)), n_rows(size), columns(binning->columns.size()) {
  require(n_rows > 0 && n_rows <= INT32_MAX, "Trees take 1 to 2,147,483,647 rows.");
  require(nonzero_share.size() == columns.size(), "The table has another number of columns.");
  lay_out(nonzero_share);
}

BinnedTable::BinnedTable(std::shared_ptr<const Binning> shared_binning, const RawTable& raw,
                         const std::vector<double>& nonzero_share, Pool& pool)
    : BinnedTable(std::move(shared_binning), raw.n_rows, nonzero_share) {
  binning->check(raw);
  if (raw.is_sparse()) {
    fill_from_sparse(raw, pool);
  } else {
    fill_from_dense(raw, pool);
  }
  n_written_ = n_rows;
  finish({});
}

void BinnedTable::append(const uint8_t* narrow, const uint16_t* wide, size_t n) {
  require(n > 0 && n <= n_rows - n_written_, "The table has no room for these rows.");
  for (size_t index = 0; index < columns.size(); ++index) {
    if (binning->n_bins(index) > kNarrowBins) {
      append_column(index, std::exchange(wide, wide + n), n);
    } else {
      append_column(index, std::exchange(narrow, narrow + n), n);
    }
  }
  n_written_ += n;
}

template <class Bin>
void BinnedTable::append_column(size_t index, const Bin* bins, size_t n) {
  require(*std::max_element(bins, bins + n) < binning->n_bins(index), "No such bin.");
  if (!columns[index].is_sparse()) {
    return write_bins(index,
                      [&](auto* own) { std::memcpy(own + n_written_, bins, n * sizeof(Bin)); });
  }
  for (size_t i = 0; i < n; ++i) {
    if (bins[i] == columns[index].zero_bin) continue;
    entries_[index].rows.push_back(static_cast<Row>(n_written_ + i));
    entries_[index].bins.push_back(bins[i]);
  }
}

void BinnedTable::finish(Shard own) {
  require(n_written_ == n_rows && informative.empty(),
          "A table is finished once, when it has all its rows.");
  shard = std::move(own);
  std::vector<int64_t> n_entries;
  for (const Entries& entries : entries_) {
    n_entries.push_back(static_cast<int64_t>(entries.rows.size()));
  }
  if (has_sparse_columns()) shard.sum(n_entries.data(), n_entries.size());
  for (size_t index = 0; index < columns.size(); ++index) {
    BinnedColumn& column = columns[index];
    if (!column.is_sparse()) continue;
    column.entries = {entries_[index].rows.data(), entries_[index].rows.size()};
    column.n_entries = static_cast<size_t>(n_entries[index]);
    column.bins = entries_[index].bins.data();
  }
  find_informative();
}

void BinnedTable::keep_only_tiles() {
  for (BinnedColumn& column : columns) {
    if (!column.is_sparse()) column.bins = nullptr;
  }
  narrow_ = {};
  wide_ = {};
}

BinnedTable BinnedTable::with_empty_tiles() const {
  BinnedTable like;
  like.binning = binning;
  like.n_rows = n_rows;
  like.shard = shard;
  like.columns = columns;
  like.informative = informative;
  for (const Tile& tile : tiles) {
    Tile& empty = like.tiles.emplace_back(Tile{tile.storage,
                                               tile.members,
                                               tile.packs,
                                               tile.width,
                                               tile.lane_slots,
                                               tile.n_slots,
                                               tile.n_bins,
                                               tile.most_entries,
                                               Buffer<uint8_t>(tile.narrow.size()),
                                               Buffer<uint16_t>(tile.wide.size()),
                                               {}});
    for (const Tile::Member& member : tile.members) {
      const void*& in_tile = like.columns[member.column].in_tile;
      if (tile.storage == BinnedColumn::kNarrow) {
        in_tile = &empty.narrow[static_cast<const uint8_t*>(in_tile) - tile.narrow.data()];
      } else {
        in_tile = &empty.wide[static_cast<const uint16_t*>(in_tile) - tile.wide.data()];
      }
    }
  }
  like.keep_only_tiles();
  return like;
}

void BinnedTable::lay_out(const std::vector<double>& nonzero_share) {
  const auto is_rare = [](double share) { return share <= kSparseShare; };
  const bool any_sparse =
      std::count_if(nonzero_share.begin(), nonzero_share.end(), is_rare) >= kLeastSparseColumns;
  if (any_sparse) entries_.resize(columns.size());
  size_t n_narrow = 0, n_wide = 0;
  for (size_t index = 0; index < columns.size(); ++index) {
    BinnedColumn& column = columns[index];
    column.zero_bin = binning->bin(index, 0);
    if (any_sparse && is_rare(nonzero_share[index])) {
      column.storage = BinnedColumn::kSparse;
    } else if (binning->n_bins(index) > kNarrowBins) {
      column.storage = BinnedColumn::kWide;
      ++n_wide;
    } else {
      ++n_narrow;
    }
  }
  narrow_ = Buffer<uint8_t>(n_narrow * n_rows);
  wide_ = Buffer<uint16_t>(n_wide * n_rows);
  n_narrow = n_wide = 0;
  for (BinnedColumn& column : columns) {
    if (column.storage == BinnedColumn::kNarrow) column.bins = &narrow_[n_narrow++ * n_rows];
    if (column.storage == BinnedColumn::kWide) column.bins = &wide_[n_wide++ * n_rows];
  }
}

template <class Visit>
void BinnedTable::write_bins(size_t column, const Visit& visit) {
  columns[column].with_bins(
      [&](const auto* bins) { visit(const_cast<std::decay_t<decltype(*bins)>*>(bins)); });
}

void BinnedTable::fill_from_dense(const RawTable& raw, Pool& pool) {
  // 16 columns share the cache lines of a row-major table, and 256 such rows stay in the cache.
  // They are static, or MSVC's lambda would capture them, and no longer see constants.
  static constexpr size_t kTogether = 16, kBatch = 256;
  std::vector<uint32_t> all(columns.size());
  std::iota(all.begin(), all.end(), 0);
  const Binner binner(*binning, raw, all);
  const auto bin_stretch = [&](size_t first, size_t begin, size_t end, bool sparse_ones) {
    for (; begin < end; begin += kBatch) {
      const size_t stop = std::min(end, begin + kBatch);
      for (size_t index = first; index < std::min(first + kTogether, columns.size()); ++index) {
        if (columns[index].is_sparse() != sparse_ones) continue;
        if (!sparse_ones) {
          write_bins(index, [&](auto* bins) { binner.write(index, begin, stop, bins + begin); });
          continue;
        }
        Key keys[kBatch];
        raw.columns[index].read(stop - begin, [begin](size_t i) { return begin + i; }, keys);
        for (size_t row = begin; row < stop; ++row) {
          if (keys[row - begin] == 0) continue;
          const uint16_t bin = binning->bin(index, keys[row - begin]);
          if (bin == columns[index].zero_bin) continue;
          entries_[index].rows.push_back(static_cast<Row>(row));
          entries_[index].bins.push_back(bin);
        }
      }
    }
  };
  pool.run_blocks(n_rows, 8 * kBatch, [&](size_t begin, size_t end, int) {
    for (size_t first = 0; first < columns.size(); first += kTogether) {
      bin_stretch(first, begin, end, false);
    }
  });
  // A sparse column's entries are appended in order, so each belongs to one thread.
  pool.run_blocks(entries_.size(), kTogether,
                  [&](size_t first, size_t, int) { bin_stretch(first, 0, n_rows, true); });
}

void BinnedTable::fill_from_sparse(const RawTable& raw, Pool& pool) {
  const size_t columns_each = columns.size() / pool.size() + 1;
  pool.run_blocks(columns.size(), columns_each, [&](size_t first, size_t last, int) {
    for (size_t index = first; index < last; ++index) {
      if (columns[index].is_sparse()) continue;
      write_bins(index, [&](auto* bins) {
        std::fill_n(bins, n_rows,
                    static_cast<std::decay_t<decltype(*bins)>>(columns[index].zero_bin));
      });
    }
    for (size_t row = 0; row < n_rows; ++row) {
      if (row % 4096 == 0) check_interrupt();
      for (int64_t entry = raw.row_start[row]; entry < raw.row_start[row + 1]; ++entry) {
        const auto index = static_cast<size_t>(raw.entry_column[entry]);
        if (index < first || index >= last) continue;
        const Key key = raw.entry_value.key(entry);
        if (!columns[index].is_sparse()) {
          write_bins(index, [&](auto* bins) { binning->search<1>(index, &key, bins + row); });
        } else if (const uint16_t bin = binning->bin(index, key); bin != columns[index].zero_bin) {
          entries_[index].rows.push_back(static_cast<Row>(row));
          entries_[index].bins.push_back(bin);
        }
      }
    }
  });
}

// A dense column varies if it does in some shard, or if the shards start with different bins.
void BinnedTable::find_informative() {
  // For each column: its first bin, plus one if it has others; and minus its first bin.
  std::vector<int64_t> extremes(2 * columns.size());
  for (size_t index = 0; index < columns.size(); ++index) {
    if (columns[index].is_sparse()) continue;
    columns[index].with_bins([&](const auto* bins) {
      extremes[2 * index] = bins[0] + !std::equal(bins + 1, bins + n_rows, bins);
      extremes[2 * index + 1] = -int64_t{bins[0]};
    });
  }
  shard.max(extremes.data(), extremes.size());
  for (uint32_t index = 0; index < columns.size(); ++index) {
    const bool differs = extremes[2 * index] > -extremes[2 * index + 1];
    if (differs || columns[index].n_entries > 0) informative.push_back(index);
  }
}

}  // namespace covey
