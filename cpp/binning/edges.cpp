#include "binning/edges.hpp"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "runtime/random.hpp"
#include "runtime/require.hpp"

namespace covey {
namespace {

constexpr size_t kLeastSample = size_t{1} << 17;  // 500 rows for each of 255 bins.

// One row from each of equal stretches of the table, at a jittered place in case rows are periodic.
std::vector<uint32_t> sample_rows(size_t n_rows, size_t wanted) {
  std::vector<uint32_t> rows(std::min(n_rows, wanted));
  Random random(0);
  for (size_t i = 0; i < rows.size(); ++i) {
    const size_t begin = i * n_rows / rows.size(), end = (i + 1) * n_rows / rows.size();
    rows[i] = static_cast<uint32_t>(begin + random.below(static_cast<uint32_t>(end - begin)));
  }
  return rows;
}

// Radix-sorts on the top 33 bits of the keys' range, which leaves only short runs to finish.
void sort_keys(std::vector<Key>& keys) {
  if (keys.size() < 1024) return std::sort(keys.begin(), keys.end());
  static constexpr int kDigitBits = 11, kDigits = 3;
  const auto [low, high] = std::minmax_element(keys.begin(), keys.end());
  const auto least = static_cast<uint64_t>(*low), range = static_cast<uint64_t>(*high) - least;
  int dropped = 0;
  while (range >> dropped >> (kDigits * kDigitBits) != 0) ++dropped;
  const auto prefix = [=](Key key) { return (static_cast<uint64_t>(key) - least) >> dropped; };

  std::vector<Key> moved(keys.size());
  for (int shift = 0; shift < kDigits * kDigitBits; shift += kDigitBits) {
    const auto digit = [&](Key key) { return (prefix(key) >> shift) % (1 << kDigitBits); };
    std::array<uint32_t, 1 << kDigitBits> start{};
    for (Key key : keys) ++start[digit(key)];
    std::exclusive_scan(start.begin(), start.end(), start.begin(), 0u);
    for (Key key : keys) moved[start[digit(key)]++] = key;
    keys.swap(moved);
  }
  for (auto at = keys.begin(); (at = std::is_sorted_until(at, keys.end())) != keys.end();) {
    const auto run = std::equal_range(keys.begin(), keys.end(), *at,
                                      [&](Key a, Key b) { return prefix(a) < prefix(b); });
    std::sort(run.first, run.second);
    at = run.second - 1;
  }
}

// An edge with low <= edge < high, midway where there is a middle.
Key edge_between(Key low, Key high, ColumnKind kind) {
  if (kind == ColumnKind::kInteger) {
    return low + static_cast<Key>((static_cast<uint64_t>(high) - static_cast<uint64_t>(low)) / 2);
  }
  if (std::isinf(to_double(high))) return to_key(DBL_MAX);
  const Key middle = to_key(to_double(low) / 2 + to_double(high) / 2);
  return low <= middle && middle < high ? middle : low;
}

std::vector<Run> count_runs(const std::vector<Key>& sorted, size_t n_zeros) {
  std::vector<Run> runs;
  runs.reserve(sorted.size() + 1);
  for (Key key : sorted) {
    if (runs.empty() || runs.back().key != key) runs.push_back({key, 0});
    ++runs.back().count;
  }
  if (n_zeros > 0) {
    const auto is_negative = [](const Run& run) { return run.key < 0; };
    runs.insert(std::partition_point(runs.begin(), runs.end(), is_negative), {0, n_zeros});
  }
  return runs;
}

// Bins of about equal counts. A value that would fill a bin ends one, and the other values share
// the bins that are left.
std::vector<Key> choose_edges(const std::vector<Run>& runs, size_t max_bins, ColumnKind kind) {
  size_t total = 0;
  for (const Run& run : runs) total += run.count;
  const auto is_heavy = [&](const Run& run) { return run.count * max_bins >= total; };
  size_t light_rows = 0, heavy_runs = 0;  // Those that are not yet in a closed bin.
  for (const Run& run : runs) {
    heavy_runs += is_heavy(run);
    light_rows += is_heavy(run) ? 0 : run.count;
  }
  std::vector<Key> edges;
  size_t held = 0;
  for (size_t i = 0; i + 1 < runs.size() && edges.size() + 1 < max_bins; ++i) {
    const size_t bins_left = max_bins - edges.size();
    bool closes = runs.size() - i <= bins_left;
    if (is_heavy(runs[i])) {
      closes = true;
      --heavy_runs;
    } else {
      held += runs[i].count;
      // Half a bin is enough to stay apart from a heavy value, and less than that joins it; but
      // the zeros of a sparse column keep their bin to themselves.
      const size_t worth = is_heavy(runs[i + 1]) ? 2 * held : held;
      const bool meets_zeros = runs[i + 1].key == 0 && 2 * runs[i + 1].count > total;
      closes |=
          meets_zeros || (bins_left > heavy_runs && worth * (bins_left - heavy_runs) >= light_rows);
    }
    if (!closes) continue;
    edges.push_back(edge_between(runs[i].key, runs[i + 1].key, kind));
    light_rows -= held;
    held = 0;
  }
  return edges;
}

size_t bins_for(double nonzero_share, const BinningOptions& options) {
  if (!options.coarsen_sparse) return options.max_bins;
  // Such a bin still holds 16 times fewer rows than a bin of a dense column.
  const auto in_proportion = static_cast<size_t>(16 * nonzero_share * options.max_bins);
  return std::min<size_t>(options.max_bins, std::max<size_t>(16, in_proportion));
}

// Takes a column's sampled keys, with or without the zeros, and returns its edges.
std::vector<Key> find_edges(std::vector<Key> keys, size_t n_sampled, ColumnKind kind,
                            const BinningOptions& options, double& nonzero_share) {
  keys.erase(std::remove(keys.begin(), keys.end(), 0), keys.end());
  const size_t n_zeros = n_sampled - keys.size();
  nonzero_share = static_cast<double>(keys.size()) / static_cast<double>(n_sampled);
  keys.erase(std::remove(keys.begin(), keys.end(), kMissing), keys.end());
  sort_keys(keys);
  return choose_edges(count_runs(keys, n_zeros), bins_for(nonzero_share, options), kind);
}

// The same from runs in any order, of which no two have the same key.
std::vector<Key> edges_of_tally(std::vector<Run> runs, ColumnKind kind,
                                const BinningOptions& options, double& nonzero_share) {
  size_t n_rows = 0, n_nonzero = 0;
  for (const Run& run : runs) {
    n_rows += run.count;
    n_nonzero += run.key != 0 ? run.count : 0;
  }
  nonzero_share = static_cast<double>(n_nonzero) / static_cast<double>(std::max<size_t>(n_rows, 1));
  const auto is_missing = [](const Run& run) { return run.key == kMissing; };
  runs.erase(std::remove_if(runs.begin(), runs.end(), is_missing), runs.end());
  std::sort(runs.begin(), runs.end(), [](const Run& a, const Run& b) { return a.key < b.key; });
  return choose_edges(runs, bins_for(nonzero_share, options), kind);
}

using KeysByColumn = std::vector<std::vector<Key>>;

void sample_sparse(const RawTable& raw, const std::vector<uint32_t>& rows,
                   const std::vector<uint32_t>& columns, KeysByColumn& keys) {
  std::vector<uint8_t> wanted(raw.n_columns);
  for (uint32_t column : columns) wanted[column] = true;
  for (uint32_t row : rows) {
    for (int64_t entry = raw.row_start[row]; entry < raw.row_start[row + 1]; ++entry) {
      const int32_t column = raw.entry_column[entry];
      if (wanted[column]) keys[column].push_back(raw.entry_value.key(entry));
    }
  }
}

// Reads neighbouring columns together, because in a row-major table they share cache lines.
void sample_dense(const RawTable& raw, const std::vector<uint32_t>& rows, const uint32_t* columns,
                  size_t n_columns, KeysByColumn& keys) {
  constexpr size_t kBatch = 128;
  for (size_t i = 0; i < n_columns; ++i) keys[columns[i]].resize(rows.size());
  for (size_t begin = 0; begin < rows.size(); begin += kBatch) {
    const size_t n = std::min(kBatch, rows.size() - begin);
    const auto row_at = [&](size_t i) { return rows[begin + i]; };
    for (size_t i = 0; i < n_columns; ++i) {
      raw.columns[columns[i]].read(n, row_at, &keys[columns[i]][begin]);
    }
  }
}

}  // namespace

std::vector<uint32_t> rows_for_edges(size_t n_rows, uint32_t max_bins) {
  return sample_rows(n_rows, std::max<size_t>(kLeastSample, 16 * max_bins));
}

FoundBinning find_binning(const RawTable& raw, const std::vector<int64_t>& n_levels,
                          const BinningOptions& options, Pool& pool,
                          const std::map<uint32_t, std::vector<Run>>& tallies) {
  require(raw.n_columns <= kMaxColumns, "Trees take at most 1,048,576 columns.");
  require(raw.n_rows > 0 && raw.n_rows <= INT32_MAX, "Trees take 1 to 2,147,483,647 rows.");
  require(n_levels.size() == raw.n_columns, "Each column needs its number of levels.");
  require(options.max_bins >= 2 && options.max_bins < kMaxBins, "max_bins must be 2 to 65,535.");
  const auto kind_of = [&](size_t column) {
    if (n_levels[column] >= 0) return ColumnKind::kCategory;
    const bool whole = !raw.is_sparse() && raw.columns[column].type == ValueType::kInt64;
    return whole ? ColumnKind::kInteger : ColumnKind::kFloat;
  };

  FoundBinning found{std::make_shared<Binning>(), std::vector<double>(raw.n_columns, 1.0)};
  KeysByColumn keys(raw.n_columns);  // Each column's sample, which its edges then replace.
  std::vector<uint32_t> columns;
  const auto find_from = [&](const std::vector<uint32_t>& rows, size_t most_together) {
    if (raw.is_sparse()) sample_sparse(raw, rows, columns, keys);
    const size_t together =
        std::clamp<size_t>(columns.size() / (2 * pool.size()), 1, most_together);
    pool.run_blocks(columns.size(), together, [&](size_t first, size_t last, int) {
      if (!raw.is_sparse()) sample_dense(raw, rows, &columns[first], last - first, keys);
      for (size_t i = first; i < last; ++i) {
        const uint32_t column = columns[i];
        keys[column] = find_edges(std::move(keys[column]), rows.size(), kind_of(column), options,
                                  found.nonzero_share[column]);
      }
    });
  };
  for (uint32_t column = 0; column < raw.n_columns; ++column) {
    if (n_levels[column] < 0) columns.push_back(column);
  }
  const std::vector<uint32_t> sampled = rows_for_edges(raw.n_rows, options.max_bins);
  find_from(sampled, 8);
  // A column that is constant in the sample may still have a few other values.
  const auto has_edges = [&](uint32_t column) { return !keys[column].empty(); };
  columns.erase(std::remove_if(columns.begin(), columns.end(), has_edges), columns.end());
  if (sampled.size() < raw.n_rows && !columns.empty())
    find_from(sample_rows(raw.n_rows, raw.n_rows), 1);
  for (uint32_t column : columns) {
    if (const auto tally = tallies.find(column); tally != tallies.end()) {
      keys[column] =
          edges_of_tally(tally->second, kind_of(column), options, found.nonzero_share[column]);
    }
  }

  Binning& binning = *found.binning;
  for (size_t column = 0; column < raw.n_columns; ++column) {
    // Levels come most frequent first, and those past the last bin count as missing.
    const int64_t n_bins = n_levels[column] >= 0 ? std::min<int64_t>(n_levels[column] + 1, kMaxBins)
                                                 : static_cast<int64_t>(keys[column].size()) + 2;
    binning.columns.push_back(
        {kind_of(column), static_cast<uint32_t>(n_bins), binning.edges.size()});
    if (n_levels[column] >= 0) continue;
    binning.edges.push_back(kMissing);
    binning.edges.insert(binning.edges.end(), keys[column].begin(), keys[column].end());
  }
  return found;
}

}  // namespace covey
