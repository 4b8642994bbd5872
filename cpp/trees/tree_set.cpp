#include "trees/tree_set.hpp"

#include <optional>

#include "binning/binner.hpp"
#include "runtime/cpu.hpp"
#include "runtime/pool.hpp"
#include "runtime/require.hpp"
#include "trees/leaf_finder.hpp"

namespace covey {

TreeSet::TreeSet(std::shared_ptr<const Binning> shared_binning,
                 std::vector<std::shared_ptr<const Tree>> shared_trees, size_t outputs)
    : binning(std::move(shared_binning)),
      trees(std::move(shared_trees)),
      n_outputs(outputs),
      place_of_column_(binning->columns.size(), kUnused) {
  require(n_outputs > 0, "A set of trees needs an output.");
  for (const auto& tree : trees) {
    require(tree->n_outputs == 1 || tree->n_outputs == n_outputs, "A tree has other outputs.");
    require(tree->columns.empty() || tree->columns.back() < place_of_column_.size(),
            "A tree splits on a column that the table does not have.");
    n_splits_ += tree->splits.size();
    for (uint32_t column : tree->columns) place_of_column_[column] = 0;
  }
  for (uint32_t column = 0; column < place_of_column_.size(); ++column) {
    if (place_of_column_[column] == kUnused) continue;
    place_of_column_[column] = static_cast<uint32_t>(used_columns_.size());
    used_columns_.push_back(column);
    zero_bins_.push_back(binning->bin(column, 0));
    is_narrow_ &= binning->n_bins(column) <= kNarrowBins;
  }
}

// One thread's room for a block of rows as bins.
template <class Bin>
class TreeSet::Block {
 public:
  Block(const TreeSet& set, const RawTable& raw, const Binner& binner, size_t n_rows)
      : set_(set),
        raw_(raw),
        binner_(binner),
        // An odd number of cache lines spreads the columns over the cache's sets.
        stride_(n_rows < 1024 ? n_rows : n_rows / 128 * 128 + 192),
        bins_(stride_ * set.used_columns_.size()),
        columns_(set.used_columns_.empty() ? 0 : set.used_columns_.back() + 1) {
    for (size_t place = 0; place < set.used_columns_.size(); ++place) {
      columns_[set.used_columns_[place]] = &bins_[place * stride_];
    }
    for (size_t place = 0; raw.is_sparse() && place < set.used_columns_.size(); ++place) {
      std::fill_n(&bins_[place * stride_], stride_, static_cast<Bin>(set.zero_bins_[place]));
    }
  }

  // Returns where each column's bins are.
  const Bin* const* load(size_t begin, size_t end) {
    if (raw_.is_sparse()) {
      load_sparse(begin, end);
    } else {
      load_dense(begin, end);
    }
    return columns_.data();
  }

 private:
  void load_dense(size_t begin, size_t end) {
    constexpr size_t kBatch = 256;  // Rows of a row-major table that stay in the cache.
    for (size_t first = begin; first < end; first += kBatch) {
      for (size_t place = 0; place < set_.used_columns_.size(); ++place) {
        binner_.write(place, first, std::min(end, first + kBatch),
                      &bins_[place * stride_ + first - begin]);
      }
    }
  }

  // Takes the last block's entries back out, so that the zeros never need writing again.
  void load_sparse(size_t begin, size_t end) {
    for (const auto& [at, zero_bin] : written_) bins_[at] = zero_bin;
    written_.clear();
    for (size_t row = begin; row < end; ++row) {
      for (int64_t entry = raw_.row_start[row]; entry < raw_.row_start[row + 1]; ++entry) {
        const int32_t column = raw_.entry_column[entry];
        const uint32_t place = set_.place_of_column_[column];
        if (place == kUnused) continue;
        const size_t at = place * stride_ + row - begin;
        written_.emplace_back(at, static_cast<Bin>(set_.zero_bins_[place]));
        bins_[at] = static_cast<Bin>(set_.binning->bin(column, raw_.entry_value.key(entry)));
      }
    }
  }

  const TreeSet& set_;
  const RawTable& raw_;
  const Binner& binner_;
  size_t stride_;
  Buffer<Bin> bins_;
  Buffer<const Bin*> columns_;  // Set only for the used ones.
  std::vector<std::pair<size_t, Bin>> written_;
};

template <class Bin, class Use>
void TreeSet::for_each_block(const RawTable& raw, int n_threads, const Use& use) const {
  // Small trees want the block and its sums in the cache. Large ones must be fetched again for each
  // block, and want about as many rows as they have leaves to share that cost.
  const size_t mean_splits = n_splits_ / std::max<size_t>(trees.size(), 1);
  const size_t batch_rows = n_outputs > 4 ? LeafFinder::kMostRows / 4 : LeafFinder::kMostRows;
  const size_t affordable = (size_t{1} << 24) / (used_columns_.size() + 1) + 1;
  const size_t most_rows = std::min(std::max(batch_rows, 2 * mean_splits), affordable);
  Pool pool(raw.n_rows * (trees.size() + used_columns_.size()) < 100'000 ? 1 : n_threads);
  const size_t n_blocks = (raw.n_rows / (most_rows * pool.size()) + 1) * pool.size();
  const size_t block_rows =
      std::min(raw.n_rows / n_blocks / 32 * 32 + 32, std::max<size_t>(raw.n_rows, 1));
  const Binner binner(*binning, raw, used_columns_);
  std::vector<std::optional<std::pair<Block<Bin>, LeafFinder>>> rooms(pool.size());
  pool.run_blocks(raw.n_rows, block_rows, [&](size_t begin, size_t end, int thread) {
    if (!rooms[thread])
      rooms[thread].emplace(Block<Bin>(*this, raw, binner, block_rows),
                            std::min(block_rows, batch_rows));
    const Bin* const* columns = rooms[thread]->first.load(begin, end);
    LeafFinder& finder = rooms[thread]->second;
    for (size_t index = 0; index < trees.size(); ++index) {
      if (mean_splits > 128 || index % 64 == 63) check_interrupt();
      for (size_t first = begin; first < end; first += batch_rows) {
        const BinBlock<Bin> batch{columns, first - begin, std::min(batch_rows, end - first)};
        vectorized([&] {
          finder.find(*trees[index], batch,
                      [&](const auto* leaves) { use(index, first, batch.n_rows, leaves); });
        });
      }
    }
  });
}

template <class KeyOf, class Use>
void TreeSet::for_one_row(const KeyOf& key_of, const Use& use) const {
  std::vector<uint16_t> bins(used_columns_.size());
  for (size_t place = 0; place < bins.size(); ++place) {
    bins[place] = binning->bin(used_columns_[place], key_of(used_columns_[place]));
  }
  for (size_t first = 0; first < trees.size(); first += kTreesInStep) {
    walk_row(&trees[first], std::min(kTreesInStep, trees.size() - first), bins.data(),
             place_of_column_.data(),
             [&](size_t i, uint32_t leaf) { use(first + i, 0, 1, &leaf); });
  }
}

// Calls use(tree number, first row, number of rows, their leaves); for any row, in the trees'
// order.
template <class Use>
void TreeSet::for_each_tree(const RawTable& raw, int n_threads, const Use& use) const {
  binning->check(raw);
  if (raw.n_rows == 1 && !raw.is_sparse()) {
    for_one_row([&](uint32_t column) { return raw.columns[column].key(0); }, use);
  } else if (is_narrow_) {
    for_each_block<uint8_t>(raw, n_threads, use);
  } else {
    for_each_block<uint16_t>(raw, n_threads, use);
  }
}

template <class Leaf>
void TreeSet::add_values(size_t index, size_t n_rows, const Leaf* leaves,
                         double* __restrict sums) const {
  const Tree& tree = *trees[index];
  const size_t step = n_outputs;
  if (tree.n_outputs == 1 && tree.value_rows.empty()) {
    const double* values = tree.values.data();
    if (step > 1) sums += index % step;
    for (size_t row = 0; row < n_rows; ++row) sums[row * step] += values[leaves[row]];
    return;
  }
  for (size_t row = 0; row < n_rows; ++row) {
    const double* value = tree.value(leaves[row]);
    for (size_t k = 0; k < tree.n_outputs; ++k) sums[row * step + k] += value[k];
  }
}

void TreeSet::predict(const RawTable& raw, double* sums, int n_threads) const {
  for_each_tree(raw, n_threads, [&](size_t index, size_t first, size_t n, const auto* leaves) {
    add_values(index, n, leaves, sums + first * n_outputs);
  });
}

bool TreeSet::predict_complete_row(const RawColumn& row, double* sums) const {
  for (size_t column = 0; column < binning->columns.size(); ++column) {
    if (binning->columns[column].kind != ColumnKind::kFloat || row.key(column) == kMissing)
      return false;
  }
  vectorized([&] {
    for_one_row([&](uint32_t column) { return row.key(column); },
                [&](size_t index, size_t, size_t, const uint32_t* leaf) {
                  add_values(index, 1, leaf, sums);
                });
  });
  return true;
}

void TreeSet::apply(const RawTable& raw, int32_t* all_leaves, int n_threads) const {
  for_each_tree(raw, n_threads, [&](size_t index, size_t first, size_t n, const auto* leaves) {
    for (size_t row = 0; row < n; ++row) {
      all_leaves[(first + row) * trees.size() + index] = static_cast<int32_t>(leaves[row]);
    }
  });
}

}  // namespace covey
