#include "gradient/gradient_grower.hpp"

#include "gradient/leaf_sums.hpp"
#include "runtime/require.hpp"

namespace covey {
namespace {

// Threads take blocks of rows, not leaves, so that no two write to one cache line.
constexpr size_t kBlock = 8192;

Rows within(Rows rows, size_t begin, size_t end) {
  const Row* first = std::lower_bound(rows.begin(), rows.end(), begin);
  return {first, static_cast<size_t>(std::lower_bound(first, rows.end(), end) - first)};
}

void require_ascending(Rows sample, size_t n_rows, Pool& pool) {
  require(sample.size <= n_rows, "The sample has more rows than the table.");
  pool.run_blocks(sample.size, 8 * kBlock, [&](size_t begin, size_t end, int) {
    const uint32_t out_of_order = vectorized([&] {
      uint32_t any = sample[end - 1] >= n_rows;
      for (size_t i = std::max<size_t>(begin, 1); i < end; ++i) any |= sample[i - 1] >= sample[i];
      return any;
    });
    require(!out_of_order, "The sample must be ascending rows of the table.");
  });
}

}  // namespace

GradientGrower::GradientGrower(const BinnedTable& table, GradientOptions options, Pool& pool)
    : table_(table), options_(std::move(options)), pool_(pool), of_all_(table, options_, pool) {
  for (int thread = 0; thread < pool.size(); ++thread) finders_.emplace_back(table);
}

Tree GradientGrower::grow(Derivatives derivatives, Rows own, double rate, uint64_t seed,
                          double care, uint32_t* leaf_of_row) {
  require_ascending(own, table_.n_rows, pool_);
  const Sample sample{own, table_.shard.total(own.size)};
  const std::optional<Chances> chances = thin(derivatives, sample, seed, care);
  auto& [grower, search] = chances ? *of_thinned_ : of_all_;
  const size_t n = chances ? thinned_->n_rows() : own.size;
  pool_.run_blocks(n, 8 * kBlock, [&, rows = grower.rows()](size_t begin, size_t end, int) {
    if (chances) return std::iota(rows + begin, rows + end, static_cast<Row>(begin));
    std::copy(own.data + begin, own.data + end, rows + begin);
  });
  search.begin_tree(chances ? thinned_->derivatives() : derivatives, seed);
  Row* scratch = leaf_of_row;  // Idle until the tree is grown.
  if (options_.symmetric) {
    grower.grow_symmetric(n, scratch, search);
  } else {
    grower.grow(n, scratch, search);
  }

  std::vector<const Node*> leaves;
  Tree tree = grower.assemble(leaves);
  const bool are_placed = !chances && n == table_.n_rows && !TableLeaves::is_quick(tree);
  const Largest bounds = chances ? chances->bounds(search.largest()) : search.largest();
  const std::vector<Sums> sums =
      place_rows(tree, are_placed ? &leaves : nullptr, derivatives, bounds, sample, leaf_of_row);
  for (size_t leaf = 0; leaf < leaves.size(); ++leaf) {
    const Penalties& penalties = search.penalties(*leaves[leaf]);
    const auto [gradient, hessian, count] = sums[leaf];
    require(std::isfinite(gradient) && std::isfinite(hessian), kDiverged);
    // With no curvature there is no Newton step, only the bounds.
    const bool is_flat = hessian + penalties.l2 <= 0;
    const double step = penalties.value(is_flat ? 0 : gradient, is_flat ? 1 : hessian);
    tree.values.push_back(rate * std::clamp(step, -options_.max_step, options_.max_step));
    tree.covers.push_back(static_cast<float>(count));
  }
  return tree;
}

// Makes a fresh draw and returns its chances; or nothing, if the tree is to see the whole sample.
std::optional<Chances> GradientGrower::thin(Derivatives derivatives, const Sample& sample,
                                            uint64_t seed, double care) {
  if (care == INFINITY || table_.has_sparse_columns()) return {};
  const auto chances =
      choose_chances(table_, derivatives, sample, options_.limits.most_leaves(), care);
  if (!chances) return {};
  if (!thinned_) {
    of_thinned_.emplace(thinned_.emplace(table_).table(), options_, pool_);
    of_thinned_->grower.forgo_rows_of_leaves();
  }
  thinned_->draw(derivatives, sample.rows, *chances, seed, pool_);
  of_thinned_->grower.forget_table();
  return table_.shard.total(thinned_->n_rows()) > 0 ? chances : std::nullopt;
}

// Writes each row's leaf, from the `leaves` if they have all rows, and returns the sample's sums.
std::vector<Sums> GradientGrower::place_rows(const Tree& tree,
                                             const std::vector<const Node*>* leaves,
                                             Derivatives derivatives, Largest bounds,
                                             const Sample& sample, uint32_t* leaf_of_row) {
  const size_t n_leaves = tree.n_leaves(), block_size = std::max(kBlock, 64 * n_leaves);
  LeafSums sums(n_leaves, bounds, sample.size, pool_.size());
  pool_.run_blocks(table_.n_rows, block_size, [&](size_t begin, size_t end, int thread) {
    if (leaves == nullptr) finders_[thread].find(tree, begin, end, leaf_of_row);
    for (uint32_t leaf = 0; leaves != nullptr && leaf < n_leaves; ++leaf) {
      for (Row row : within((*leaves)[leaf]->rows, begin, end)) leaf_of_row[row] = leaf;
    }
    sums.add(derivatives, within(sample.rows, begin, end), leaf_of_row, thread);
  });
  return sums.finish(table_.shard);
}

}  // namespace covey
