#include "binning/tiles.hpp"

#include <numeric>

#include "binning/bundles.hpp"

namespace covey {
namespace {

// One dense column, a pack of them, or a bundle of sparse ones.
using Lane = std::vector<uint32_t>;

// In a smaller table, most nodes have too few rows to repay the summing of a pack's margins.
constexpr size_t kLeastRowsToPack = 16384;

uint32_t bits_for(uint32_t n_bins) {
  uint32_t n_bits = 1;
  while (n_bins > 1u << n_bits) ++n_bits;
  return n_bits;
}

void add_member(const BinnedTable& table, Tile& tile, uint32_t column, size_t first_slot) {
  const BinnedColumn& stored = table.columns[column];
  tile.members.push_back({column, static_cast<uint32_t>(first_slot)});
  tile.n_bins += table.binning->n_bins(column);
  tile.most_entries =
      std::max(tile.most_entries, stored.is_sparse() ? stored.entries.size : table.n_rows);
}

// A bundle's value is 0 in a row where all its columns are zero, and else the slot of the one
// column that is not.
template <class Bin>
void fill_bundle(const BinnedTable& table, const Lane& bundle, size_t lane, Tile& tile, Bin* bins) {
  for (size_t row = 0; row < table.n_rows; ++row) bins[row * tile.width] = 0;
  size_t offset = 1;
  for (uint32_t index : bundle) {
    const BinnedColumn& column = table.columns[index];
    add_member(table, tile, index, lane * tile.lane_slots + offset);
    for (size_t entry = 0; entry < column.entries.size; ++entry) {
      bins[column.entries[entry] * tile.width] =
          static_cast<Bin>(offset + static_cast<const uint16_t*>(column.bins)[entry]);
    }
    offset += table.binning->n_bins(index);
  }
}

// Puts each narrow column, the largest first, into the fullest byte that has room for it.
std::vector<Lane> packed(BinnedTable& table, std::vector<Lane> single) {
  const auto bits_of_lane = [&](const Lane& lane) {
    return bits_for(table.binning->n_bins(lane[0]));
  };
  std::stable_sort(single.begin(), single.end(),
                   [&](const Lane& a, const Lane& b) { return bits_of_lane(a) > bits_of_lane(b); });
  std::vector<Lane> lanes;
  std::vector<size_t> with_room[9];  // The lanes that have so many bits free.
  for (const Lane& alone : single) {
    const uint32_t n_bits = bits_of_lane(alone);
    uint32_t room = n_bits;
    while (room < 8 && with_room[room].empty()) ++room;
    if (room == 8) {
      with_room[room].push_back(lanes.size());
      lanes.emplace_back();
    }
    const size_t lane = with_room[room].back();
    with_room[room].pop_back();
    with_room[room - n_bits].push_back(lane);
    lanes[lane].insert(lanes[lane].begin(), alone[0]);
    table.columns[alone[0]].shift = static_cast<uint8_t>(8 - room);
    table.columns[alone[0]].mask = static_cast<uint16_t>((1 << n_bits) - 1);
  }
  return lanes;
}

void add_pack(const BinnedTable& table, const Lane& columns, size_t lane, Tile& tile) {
  Tile::Pack& pack = tile.packs.emplace_back(Tile::Pack{lane, {}});
  for (uint32_t column : columns) {
    const uint32_t n_bins = table.binning->n_bins(column);
    pack.fields.push_back(
        {n_bins, table.columns[column].shift, static_cast<uint32_t>(tile.n_slots)});
    add_member(table, tile, column, tile.n_slots);
    tile.n_slots += n_bins;
  }
}

template <class Bin>
void fill_dense_tile(BinnedTable& table, const Lane* lanes, Tile& tile, Buffer<Bin>& bins,
                     Pool& pool) {
  const size_t width = tile.width;
  tile.n_slots = width * tile.lane_slots;
  bins = Buffer<Bin>(table.n_rows * width + 16);  // The last row is read in whole words too.
  static constexpr size_t kBatch = 1024;
  pool.run_blocks(table.n_rows, 16 * kBatch, [&](size_t block_begin, size_t block_end, int) {
    for (size_t begin = block_begin; begin < block_end; begin += kBatch) {
      const size_t n = std::min(kBatch, block_end - begin);
      for (size_t lane = 0; lane < width; ++lane) {
        if (table.columns[lanes[lane][0]].is_sparse()) continue;
        Bin joined[kBatch] = {};
        for (uint32_t index : lanes[lane]) {
          const BinnedColumn& column = table.columns[index];
          const Bin* from = static_cast<const Bin*>(column.bins) + begin;
          for (size_t i = 0; i < n; ++i) joined[i] |= static_cast<Bin>(from[i] << column.shift);
        }
        Bin* to = bins.data() + begin * width + lane;
        for (size_t i = 0, step = width; i < n; ++i) to[i * step] = joined[i];
      }
    }
  });
  for (size_t lane = 0; lane < width; ++lane) {
    if (table.columns[lanes[lane][0]].is_sparse()) {
      fill_bundle(table, lanes[lane], lane, tile, bins.data() + lane);
      continue;
    }
    for (uint32_t index : lanes[lane]) {
      table.columns[index].in_tile = bins.data() + lane;
      table.columns[index].tile_width = static_cast<uint32_t>(width);
    }
    if (lanes[lane].size() > 1) {
      add_pack(table, lanes[lane], lane, tile);
    } else {
      add_member(table, tile, lanes[lane][0], lane * tile.lane_slots);
    }
  }
}

// Deals the lanes into tiles of equal width; an even number of them, for two threads' sake.
void add_dense_tiles(BinnedTable& table, const std::vector<Lane>& lanes,
                     BinnedColumn::Storage storage, Pool& pool) {
  size_t n_tiles = (lanes.size() + kMaxLanes - 1) / kMaxLanes;
  if (n_tiles > 1) n_tiles += n_tiles % 2;
  for (size_t index = 0; index < n_tiles; ++index) {
    std::vector<Lane> own;
    for (size_t lane = index; lane < lanes.size(); lane += n_tiles) own.push_back(lanes[lane]);
    Tile& tile = table.tiles.emplace_back();
    tile.storage = storage;
    tile.width = own.size();
    tile.lane_slots = kNarrowLaneSlots;
    if (storage == BinnedColumn::kNarrow) {
      fill_dense_tile(table, own.data(), tile, tile.narrow, pool);
    } else {
      for (const Lane& lane : own) {
        tile.lane_slots = std::max<size_t>(tile.lane_slots, table.binning->n_bins(lane[0]));
      }
      fill_dense_tile(table, own.data(), tile, tile.wide, pool);
    }
  }
}

void fill_sparse_tile(const BinnedTable& table, Tile& tile) {
  std::vector<size_t>& start = tile.row_start;
  start.assign(table.n_rows + 2, 0);
  for (const Tile::Member& member : tile.members) {
    for (Row row : table.columns[member.column].entries) ++start[row + 2];
  }
  std::partial_sum(start.begin(), start.end(), start.begin());
  tile.wide = Buffer<uint16_t>(start.back());
  tile.width = start.back() / table.n_rows + 1;
  // start[row + 1] moves from the row's beginning to its end, which is the next row's beginning.
  for (const Tile::Member& member : tile.members) {
    const BinnedColumn& column = table.columns[member.column];
    for (size_t entry = 0; entry < column.entries.size; ++entry) {
      tile.wide[start[column.entries[entry] + 1]++] = static_cast<uint16_t>(
          member.first_slot + static_cast<const uint16_t*>(column.bins)[entry]);
    }
  }
}

// An entry's slot is 16 bits, which bounds a tile; below that, the tiles are of equal size.
void add_sparse_tiles(BinnedTable& table, const std::vector<uint32_t>& columns, Pool& pool) {
  size_t n_bins = 0;
  for (uint32_t column : columns) n_bins += table.binning->n_bins(column);
  const size_t wanted = n_bins / (2 * (n_bins / (2 * kMaxBins) + 1)) + 1;
  const size_t first = table.tiles.size();
  for (uint32_t column : columns) {
    if (table.tiles.size() == first || table.tiles.back().n_slots >= wanted ||
        table.tiles.back().n_slots + table.binning->n_bins(column) > kMaxBins) {
      table.tiles.emplace_back().storage = BinnedColumn::kSparse;
    }
    Tile& tile = table.tiles.back();
    add_member(table, tile, column, tile.n_slots);
    tile.n_slots = tile.n_bins;
  }
  pool.run(table.tiles.size() - first,
           [&](size_t index, int) { fill_sparse_tile(table, table.tiles[first + index]); });
}

}  // namespace

void add_tiles(BinnedTable& table, SparseTiles sparse_tiles, Pool& pool) {
  std::vector<Lane> narrow, wide;
  std::vector<uint32_t> sparse;
  for (uint32_t column : table.informative) {
    const BinnedColumn::Storage storage = table.columns[column].storage;
    if (storage == BinnedColumn::kSparse) {
      sparse.push_back(column);
    } else {
      (storage == BinnedColumn::kNarrow ? narrow : wide).push_back({column});
    }
  }
  if (sparse_tiles != SparseTiles::kNone && table.n_rows >= kLeastRowsToPack) {
    narrow = packed(table, std::move(narrow));
  }
  if (sparse_tiles == SparseTiles::kBundlesAndLists) {
    for (Lane& bundle : take_bundles(table, sparse)) narrow.push_back(std::move(bundle));
  }
  add_dense_tiles(table, narrow, BinnedColumn::kNarrow, pool);
  add_dense_tiles(table, wide, BinnedColumn::kWide, pool);
  if (sparse_tiles != SparseTiles::kNone) add_sparse_tiles(table, sparse, pool);
}

}  // namespace covey
