// Builds nodes' histograms on threads, and recycles their memory.
#pragma once

#include <algorithm>
#include <memory>
#include <numeric>
#include <vector>

#include "gradient/histogram.hpp"
#include "runtime/cpu.hpp"
#include "runtime/require.hpp"

namespace covey {

class HistogramBuilder {
 public:
  // Only `columns`, which ascend, get room in a histogram.
  HistogramBuilder(const BinnedTable& table, const std::vector<uint32_t>& columns, Pool& pool)
      : table_(table),
        pool_(pool),
        first_bin_(table.columns.size()),
        members_(table.tiles.size()),
        slots_(pool.size()) {
    for (const Tile& tile : table.tiles) {
      n_slots_ = std::max(n_slots_, tile.n_slots);
      n_lanes_ += tile.width;
      for (const Tile::Member& member : tile.members) {
        if (!std::binary_search(columns.begin(), columns.end(), member.column)) continue;
        first_bin_[member.column] = n_bins_;
        n_bins_ += table.binning->n_bins(member.column);
      }
    }
  }

  // Frees all histograms. The next ones are filled only for the columns that are `in_use`.
  void begin_tree(const std::vector<uint8_t>& in_use) {
    free_.clear();
    for (const auto& histogram : all_) free_.push_back(histogram.get());
    in_use_.clear();
    for (uint32_t column : table_.informative) {
      if (in_use[column]) in_use_.push_back(column);
    }
    for (size_t tile = 0; tile < members_.size(); ++tile) {
      members_[tile].clear();
      for (const Tile::Member& member : table_.tiles[tile].members) {
        if (in_use[member.column]) members_[tile].push_back(member);
      }
    }
  }

  const std::vector<Tile::Member>& members(size_t tile) const { return members_[tile]; }
  size_t n_bins() const { return n_bins_; }
  // A column of the histogram of a node that has `n_rows`.
  Cumulative of(Histogram* histogram, uint32_t column, size_t n_rows) const {
    return histogram->part(first_bin_[column], table_.binning->n_bins(column),
                           n_rows <= kRowsPerFlush);
  }

  Histogram* acquire() {
    if (free_.empty()) {
      // Other trees keep to the budget, but a symmetric one needs a whole level's histograms.
      require(
          all_.size() < 64 || all_.size() * n_bins_ * Histogram::kBytesPerBin < 8 * kBudgetBytes,
          "Symmetric trees this deep need over 4 GB. Lower max_depth or max_bins.");
      return all_.emplace_back(std::make_unique<Histogram>(n_bins_)).get();
    }
    Histogram* latest = free_.back();
    free_.pop_back();
    return latest;
  }
  void release(Histogram*& histogram) {
    if (histogram != nullptr) free_.push_back(histogram);
    histogram = nullptr;
  }
  bool is_over_budget() const {
    return (all_.size() - free_.size()) * n_bins_ * Histogram::kBytesPerBin > kBudgetBytes;
  }

  // Fills `histogram` with the sums of all shards, and calls ready(column, thread) for each column
  // while its sums are still in the cache.
  template <class Ready>
  void build(Rows rows, const Word* words, const Sums& total, Histogram* histogram,
             const Ready& ready) {
    const size_t n_tiles = table_.tiles.size(), n_parts = count_parts(rows.size);
    const bool has_rows_left = n_parts == 1 && table_.shard.is_whole();
    std::vector<Histogram*> parts{histogram};
    while (parts.size() < n_parts) parts.push_back(acquire());
    if (!has_rows_left) {
      const auto fill_part = [&](size_t task, int thread) {
        const size_t part = task / n_tiles;
        const size_t begin = part * rows.size / n_parts, end = (part + 1) * rows.size / n_parts;
        fill(task % n_tiles, {rows.data + begin, end - begin}, words, parts[part], total.count,
             thread, [](uint32_t) {});
      };
      pool_.run(n_tiles * n_parts, fill_part, rows.size * n_lanes_ > kCyclesWorthSharing);
    }
    if (!table_.shard.is_whole()) sum_over_shards(parts, rows.size > 0, total.count);
    const auto finish_tile = [&](size_t tile, int thread) {
      const auto finish = [&](uint32_t column) {
        const Cumulative sums = of(histogram, column, total.count);
        for (size_t part = 1; part < parts.size(); ++part)
          sums.add(of(parts[part], column, total.count));
        const BinnedColumn& stored = table_.columns[column];
        if (stored.is_sparse()) sums.add_zeros(stored.zero_bin, total);
        ready(column, thread);
      };
      fill(tile, has_rows_left ? rows : Rows{nullptr, 0}, words, histogram, total.count, thread,
           finish);
    };
    pool_.run(n_tiles, finish_tile, rows.size * n_lanes_ + 4 * n_bins_ > kCyclesWorthSharing);
    keep_first(parts);
  }

  static constexpr size_t kCyclesWorthSharing = 12'000;

 private:
  static constexpr size_t kBudgetBytes = size_t{1} << 29;

  // Threads take whole tiles where those go round evenly, and else share the rows too.
  size_t count_parts(size_t n_rows) const {
    const size_t n_tiles = table_.tiles.size(), n_threads = pool_.size();
    if (n_tiles >= 4 * n_threads) return 1;
    return std::clamp<size_t>(n_rows / 4096, 1, n_threads / std::gcd(n_tiles, n_threads));
  }

  void keep_first(std::vector<Histogram*>& parts) {
    for (; parts.size() > 1; parts.pop_back()) release(parts.back());
  }

  // Leaves one part, with the sums of all shards' parts. Each has its own tiles, so the columns
  // travel in the table's order.
  void sum_over_shards(std::vector<Histogram*>& parts, bool has_rows, size_t n_rows) {
    message_.clear();
    for (uint32_t column : in_use_) {
      const Cumulative sums = of(parts[0], column, n_rows);
      if (!has_rows) sums.write([](size_t) { return Sums(); });
      for (size_t part = 1; part < parts.size(); ++part) sums.add(of(parts[part], column, n_rows));
      sums.append_to(message_);
    }
    keep_first(parts);
    table_.shard.sum(message_.data(), message_.size());
    const int64_t* next = message_.data();
    for (uint32_t column : in_use_) next = of(parts[0], column, n_rows).set_from(next);
  }

  // Sums the rows, if there are any, and then calls done(column) for each column in use.
  template <class Done>
  void fill(size_t index, Rows rows, const Word* words, Histogram* histogram, size_t node_rows,
            int thread, const Done& done) {
    const Tile& tile = table_.tiles[index];
    if (members_[index].empty()) return;
    if (slots_[thread].empty()) slots_[thread].resize(n_slots_);
    Word* slots = slots_[thread].data();
    const size_t stretch = tile.most_entries <= kRowsPerFlush ? rows.size : kRowsPerFlush;
    size_t begin = 0;
    do {
      const size_t n = std::min(stretch, rows.size - begin);
      if (n > 0) add_rows(tile, {rows.data + begin, n}, words, slots);
      vectorized([&] {
        for (const Tile::Member& member : members_[index]) {
          const Cumulative sums = of(histogram, member.column, node_rows);
          if (n > 0) sums.take(slots + member.first_slot, begin > 0);
          if (begin + n == rows.size) done(member.column);
        }
      });
      begin += n;
    } while (begin < rows.size);
    // What was not taken: columns not in use, and a bundle's slot for the rows where all are zero.
    if (members_[index].size() < tile.members.size()) std::fill_n(slots, tile.n_slots, 0);
    for (size_t lane = 0; lane < tile.width; ++lane) slots[lane * tile.lane_slots] = 0;
  }

  const BinnedTable& table_;
  Pool& pool_;
  std::vector<size_t> first_bin_;
  std::vector<std::vector<Tile::Member>> members_;  // Of each tile, those in use.
  std::vector<uint32_t> in_use_;
  std::vector<int64_t> message_;
  size_t n_bins_ = 0, n_slots_ = 0, n_lanes_ = 0;
  std::vector<std::vector<Word>> slots_;  // For each thread; all zero between tiles.
  std::vector<std::unique_ptr<Histogram>> all_;
  std::vector<Histogram*> free_;
};

}  // namespace covey
