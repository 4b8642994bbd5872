#include "gradient/gradient_grower.hpp"

#include "runtime/require.hpp"

namespace covey {
namespace {

// Threads take blocks of rows, not leaves, so that no two write to one cache line. The blocks are
// the same for any number of threads, and so are the sums.
constexpr size_t kBlock = 16384;

Rows within(Rows rows, size_t begin, size_t end) {
  const Row* first = std::lower_bound(rows.begin(), rows.end(), begin);
  return {first, static_cast<size_t>(std::lower_bound(first, rows.end(), end) - first)};
}

void require_ascending(Rows sample, size_t n_rows, Pool& pool) {
  require(sample.size <= n_rows, "The sample has more rows than the table.");
  pool.run_blocks(sample.size, 4 * kBlock, [&](size_t begin, size_t end, int) {
    uint32_t out_of_order = sample[end - 1] >= n_rows;
    for (size_t i = std::max<size_t>(begin, 1); i < end; ++i) {
      out_of_order |= sample[i - 1] >= sample[i];
    }
    require(!out_of_order, "The sample must be ascending rows of the table.");
  });
}

}  // namespace

GradientGrower::GradientGrower(const BinnedTable& table, GradientOptions options, Pool& pool)
    : table_(table), options_(std::move(options)), pool_(pool), of_all_(table, options_, pool) {
  for (int thread = 0; thread < pool.size(); ++thread) finders_.emplace_back(table);
}

Tree GradientGrower::grow(Derivatives derivatives, Rows sample, double rate, uint64_t seed,
                          double care, uint32_t* leaf_of_row) {
  require_ascending(sample, table_.n_rows, pool_);
  Splitter* thinned = thin(derivatives, sample, seed, care);
  auto& [grower, search] = thinned != nullptr ? *thinned : of_all_;
  const size_t n = thinned != nullptr ? thinned_->n_rows() : sample.size;
  pool_.run_blocks(n, 4 * kBlock, [&, rows = grower.rows()](size_t begin, size_t end, int) {
    if (thinned != nullptr) return std::iota(rows + begin, rows + end, static_cast<Row>(begin));
    std::copy(sample.data + begin, sample.data + end, rows + begin);
  });
  search.begin_tree(thinned != nullptr ? thinned_->derivatives() : derivatives, seed);
  Row* scratch = leaf_of_row;  // Idle until the tree is grown.
  if (options_.symmetric) {
    grower.grow_symmetric(n, scratch, search);
  } else {
    grower.grow(n, scratch, search);
  }

  std::vector<const Node*> leaves;
  Tree tree = grower.assemble(leaves);
  const bool has_met_all = thinned == nullptr && n == table_.n_rows && tree.n_leaves() > 16;
  const std::vector<Sums> sums =
      place_rows(tree, has_met_all ? &leaves : nullptr, derivatives, sample, leaf_of_row);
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

// Returns the splitter of a fresh draw, or null if the tree is to see the whole sample.
GradientGrower::Splitter* GradientGrower::thin(Derivatives derivatives, Rows sample, uint64_t seed,
                                               double care) {
  if (care == INFINITY || table_.has_sparse_columns()) return nullptr;
  const auto chances = choose_chances(derivatives, sample, options_.limits.most_leaves(), care);
  if (!chances) return nullptr;
  if (!thinned_) of_thinned_.emplace(thinned_.emplace(table_).table(), options_, pool_);
  thinned_->draw(derivatives, sample, *chances, seed, pool_);
  of_thinned_->grower.forget_table();
  return thinned_->n_rows() > 0 ? &*of_thinned_ : nullptr;
}

// Returns each leaf's sums of the true derivatives, which the quantised ones only approximate.
std::vector<Sums> GradientGrower::place_rows(const Tree& tree,
                                             const std::vector<const Node*>* leaves,
                                             Derivatives derivatives, Rows sample,
                                             uint32_t* leaf_of_row) {
  const size_t n_leaves = tree.n_leaves(), block_size = std::max(kBlock, 64 * n_leaves);
  std::vector<std::vector<Sums>> by_block((table_.n_rows + block_size - 1) / block_size);
  pool_.run_blocks(table_.n_rows, block_size, [&](size_t begin, size_t end, int thread) {
    if (leaves == nullptr) finders_[thread].find(tree, begin, end, leaf_of_row);
    for (uint32_t leaf = 0; leaves != nullptr && leaf < n_leaves; ++leaf) {
      for (Row row : within((*leaves)[leaf]->rows, begin, end)) leaf_of_row[row] = leaf;
    }
    std::vector<Sums> sums(n_leaves);
    for (Row row : within(sample, begin, end)) {
      Sums& sum = sums[leaf_of_row[row]];
      sum = sum + Sums{derivatives.gradients[row], derivatives.hessians[row], 1};
    }
    by_block[begin / block_size] = std::move(sums);
  });
  std::vector<Sums> total(n_leaves);
  for (const std::vector<Sums>& sums : by_block) {
    for (size_t leaf = 0; leaf < sums.size(); ++leaf) total[leaf] = total[leaf] + sums[leaf];
  }
  return total;
}

}  // namespace covey
