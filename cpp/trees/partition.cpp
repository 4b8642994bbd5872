#include "trees/partition.hpp"

#include <algorithm>
#include <array>

#include "trees/deal_by_eights.hpp"

namespace covey {
namespace {

constexpr size_t kRowsWorthSharing = 16384;

// Writes each row to both sides and advances one of them, so there is no branch to mispredict.
// `left` may be `rows`.
template <class BinOf, class GoesRight>
size_t deal(const Row* rows, size_t n, Row* left, Row* right, BinOf bin_of, GoesRight goes_right) {
  size_t n_right = 0, i = 0;
#ifdef COVEY_AVX2
  // Fetching a batch's bins first lets their cache misses overlap, and the rest be vectorised.
  constexpr size_t kBatch = 256;
  while (n - i >= 16 && avx2_enabled.load(std::memory_order_relaxed)) {
    const size_t size = std::min(kBatch, (n - i) / 8 * 8);
    decltype(bin_of(0)) bins[kBatch];
    for (size_t eight = 0; eight < size; eight += 8) {
      for (size_t k = eight; k < eight + 8; ++k) bins[k] = bin_of(rows[i + k]);
    }
    uint8_t sides[kBatch];
    for (size_t k = 0; k < size; ++k) sides[k] = goes_right(bins[k]);
    n_right += deal_by_eights(rows + i, sides, size, left + i - n_right, right + n_right);
    i += size;
  }
#endif
  const auto side_of = [=](Row row) -> size_t { return goes_right(bin_of(row)); };
  const auto place = [&](Row row, size_t is_right) {
    left[i++ - n_right] = row;
    right[n_right] = row;
    n_right += is_right;
  };
  // Four rows are read before any is written, so that their loads do not wait for the stores.
  while (i + 4 <= n) {
    const Row a = rows[i], b = rows[i + 1], c = rows[i + 2], d = rows[i + 3];
    const size_t sides[] = {side_of(a), side_of(b), side_of(c), side_of(d)};
    place(a, sides[0]), place(b, sides[1]), place(c, sides[2]), place(d, sides[3]);
  }
  while (i < n) place(rows[i], side_of(rows[i]));
  return n - n_right;
}

size_t deal_dense(const BinnedTable& table, const BinnedColumn& column, const Rule& rule,
                  const Row* rows, size_t n, Row* left, Row* right) {
  return column.with_bins([&](const auto* by_column) {
    using Bin = std::decay_t<decltype(*by_column)>;
    const bool by_row =
        by_column == nullptr || (is_scattered(table, n) && column.in_tile != nullptr);
    const Bin* first = by_row ? static_cast<const Bin*>(column.in_tile) : by_column;
    const auto bin_of = [first, step = size_t{by_row ? column.tile_width : 1}](Row row) {
      return first[row * step];
    };
    // A bin that shares its byte is compared where it lies, with the other bits cleared.
    const int shift = by_row ? column.shift : 0;
    const auto own_bits = static_cast<Bin>(column.mask << shift);
    if (!rule.categorical) {
      const auto threshold = static_cast<Bin>(rule.threshold << shift);
      const Bin missing_right = rule.missing_right;
      return deal(rows, n, left, right, bin_of,
                  [=](Bin bin) { return above<Bin>(bin & own_bits, threshold, missing_right); });
    }
    const size_t n_bins = table.binning->n_bins(rule.column);
    if (n * 64 < n_bins) {
      return deal(rows, n, left, right, bin_of,
                  [&](Bin bin) { return rule.goes_right((bin & own_bits) >> shift); });
    }
    std::array<uint8_t, size_t{1} << 8 * sizeof(Bin)> side;
    std::fill_n(side.begin(), n_bins << shift, rule.missing_right);
    for (uint16_t bin : rule.categories) side[bin << shift] = !rule.missing_right;
    const auto side_of = [=, &side](Row row) { return side[bin_of(row) & own_bits]; };
    return deal(rows, n, left, right, side_of, [](uint8_t is_right) { return is_right; });
  });
}

// Lifts out the few rows that part from the zeros, and moves the others in whole stretches.
size_t partition_sparse(const BinnedColumn& column, const Rule& rule, Row* rows, size_t n,
                        Row* scratch) {
  const bool zeros_right = rule.goes_right(column.zero_bin);
  Row* lifted = scratch;  // Their positions at first, and then the rows themselves.
  size_t n_lifted = 0;
  column.for_each_entry({rows, n}, [&](size_t position, uint16_t bin) {
    lifted[n_lifted] = static_cast<Row>(position);
    n_lifted += rule.goes_right(bin) != zeros_right;
  });
  for (size_t i = 0; i < n_lifted; ++i) {
    const size_t begin = lifted[i] + 1, end = i + 1 < n_lifted ? lifted[i + 1] : n;
    lifted[i] = rows[begin - 1];
    std::copy(rows + begin, rows + end, rows + begin - i - 1);
  }
  if (zeros_right && n_lifted > 0) std::copy_backward(rows, rows + n - n_lifted, rows + n);
  std::copy_n(lifted, n_lifted, zeros_right ? rows : rows + n - n_lifted);
  return zeros_right ? n_lifted : n - n_lifted;
}

// Each thread deals a part into scratch space, and then copies its two halves into place.
size_t partition_shared(const BinnedTable& table, const BinnedColumn& column, const Rule& rule,
                        Row* rows, size_t n, Row* scratch, Pool& pool) {
  const size_t n_parts = std::min<size_t>(pool.size(), 2 * n / kRowsWorthSharing);
  const auto start = [&](size_t part) { return part * n / n_parts; };
  std::vector<size_t> lefts_before(n_parts + 1);
  pool.run(n_parts, [&](size_t part, int) {
    const size_t begin = start(part), end = start(part + 1);
    const size_t n_left = lefts_before[part + 1] =
        deal_dense(table, column, rule, rows + begin, end - begin, rows + begin, scratch + begin);
    if (part > 0) std::copy_n(rows + begin, n_left, scratch + end - n_left);
  });
  for (size_t part = 0; part < n_parts; ++part) lefts_before[part + 1] += lefts_before[part];
  pool.run(n_parts, [&](size_t part, int) {
    const size_t begin = start(part), n_left = lefts_before[part + 1] - lefts_before[part];
    const size_t n_right = start(part + 1) - begin - n_left;
    if (part > 0) std::copy_n(scratch + begin + n_right, n_left, rows + lefts_before[part]);
    std::copy_n(scratch + begin, n_right,
                rows + lefts_before[n_parts] + begin - lefts_before[part]);
  });
  return lefts_before[n_parts];
}

void route_block(const BinnedTable& table, const Tree& tree, Rows block, uint32_t* leaves) {
  struct Visit {
    Child node;
    Row* rows;
    size_t n;
  };
  Pool alone(1);
  Buffer<Row> rows(2 * block.size);
  std::copy(block.begin(), block.end(), rows.data());
  std::vector<Visit> stack{{{!tree.splits.empty(), 0, 0}, rows.data(), block.size}};
  while (!stack.empty()) {
    const auto [node, first, n] = stack.back();
    stack.pop_back();
    if (!node.is_split) {
      for (size_t i = 0; i < n; ++i) leaves[first[i]] = node.leaf;
      continue;
    }
    const Split split = tree.splits[node.split];
    const Rule rule = tree.rule(node.split);
    const size_t n_left = partition(table, table.columns[rule.column], rule, first, n,
                                    rows.data() + block.size, alone);
    if (n_left < n) stack.push_back({child_of(split, node.split, 1), first + n_left, n - n_left});
    if (n_left > 0) stack.push_back({child_of(split, node.split, 0), first, n_left});
  }
}

}  // namespace

size_t partition(const BinnedTable& table, const BinnedColumn& column, const Rule& rule, Row* rows,
                 size_t n, Row* scratch, Pool& pool) {
  if (column.is_sparse()) return partition_sparse(column, rule, rows, n, scratch);
  if (pool.size() > 1 && n >= kRowsWorthSharing) {
    return partition_shared(table, column, rule, rows, n, scratch, pool);
  }
  const size_t n_left = deal_dense(table, column, rule, rows, n, rows, scratch);
  std::copy_n(scratch, n - n_left, rows + n_left);
  return n_left;
}

size_t deal_by_sides(Rows rows, const uint8_t* sides, Row* left, Row* right) {
  size_t n_right = 0, i = 0;
#ifdef COVEY_AVX2
  if (avx2_enabled.load(std::memory_order_relaxed)) {
    i = rows.size / 8 * 8;
    n_right = deal_by_eights(rows.data, sides, i, left, right);
  }
#endif
  for (; i < rows.size; ++i) {
    left[i - n_right] = right[n_right] = rows[i];
    n_right += sides[i];
  }
  return rows.size - n_right;
}

void route(const BinnedTable& table, const Tree& tree, Rows rows, uint32_t* leaves, Pool& pool) {
  const size_t block_size = std::max<size_t>(8192, tree.splits.size());
  pool.run_blocks(rows.size, block_size, [&](size_t begin, size_t end, int) {
    route_block(table, tree, {rows.data + begin, end - begin}, leaves);
  });
}

}  // namespace covey
