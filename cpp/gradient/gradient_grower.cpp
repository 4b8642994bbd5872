#include "gradient/gradient_grower.hpp"

#include "runtime/require.hpp"
#include "trees/partition.hpp"

namespace covey {
namespace {

// Threads take blocks of rows, not leaves, so that no two write to one cache line. The blocks are
// the same for any number of threads, and so are the sums.
constexpr size_t kBlock = 16384;

Rows within(Rows rows, size_t begin, size_t end) {
  const Row* first = std::lower_bound(rows.begin(), rows.end(), begin);
  return {first, static_cast<size_t>(std::lower_bound(first, rows.end(), end) - first)};
}

}  // namespace

Tree GradientGrower::grow(Derivatives derivatives, Rows sample, double rate, uint64_t seed,
                          uint32_t* leaf_of_row) {
  require(sample.size <= table_.n_rows, "The sample has more rows than the table.");
  pool_.run_blocks(sample.size, 4 * kBlock, [&](size_t begin, size_t end, int) {
    uint32_t out_of_order = sample[end - 1] >= table_.n_rows;
    for (size_t i = std::max<size_t>(begin, 1); i < end; ++i) {
      out_of_order |= sample[i - 1] >= sample[i];
    }
    require(!out_of_order, "The sample must be ascending rows of the table.");
    std::copy(sample.data + begin, sample.data + end, grower_.rows() + begin);
  });
  search_.begin_tree(derivatives, seed);
  Row* scratch = leaf_of_row;  // Idle until the tree is grown.
  if (options_.symmetric) {
    grower_.grow_symmetric(sample.size, scratch, search_);
  } else {
    grower_.grow(sample.size, scratch, search_);
  }

  std::vector<const Node*> leaves;
  Tree tree = grower_.assemble(leaves);
  const std::vector<LeafSums> sums = place_rows(tree, leaves, derivatives, sample, leaf_of_row);
  for (size_t leaf = 0; leaf < leaves.size(); ++leaf) {
    const Penalties& penalties = search_.penalties(*leaves[leaf]);
    const auto [gradient, hessian] = sums[leaf];
    // With no curvature there is no Newton step, only the bounds.
    const bool is_flat = hessian + penalties.l2 <= 0;
    const double step = penalties.value(is_flat ? 0 : gradient, is_flat ? 1 : hessian);
    tree.values.push_back(rate * std::clamp(step, -options_.max_step, options_.max_step));
    tree.covers.push_back(static_cast<float>(leaves[leaf]->rows.size));
  }
  return tree;
}

// Returns each leaf's sums of the true derivatives, which the quantised ones only approximate.
std::vector<GradientGrower::LeafSums> GradientGrower::place_rows(
    const Tree& tree, const std::vector<const Node*>& leaves, Derivatives derivatives, Rows sample,
    uint32_t* leaf_of_row) {
  const size_t block_size = std::max(kBlock, 64 * leaves.size());
  std::vector<std::vector<LeafSums>> by_block((table_.n_rows + block_size - 1) / block_size);
  pool_.run_blocks(table_.n_rows, block_size, [&](size_t begin, size_t end, int) {
    const Rows sampled = within(sample, begin, end);
    const bool any_left_out = sampled.size < end - begin;
    constexpr uint32_t kNotPlaced = UINT32_MAX;
    if (any_left_out) std::fill(leaf_of_row + begin, leaf_of_row + end, kNotPlaced);
    for (uint32_t leaf = 0; leaf < leaves.size(); ++leaf) {
      for (Row row : within(leaves[leaf]->rows, begin, end)) leaf_of_row[row] = leaf;
    }
    std::vector<LeafSums> sums(leaves.size());
    for (Row row : sampled) {
      const LeafSums own{derivatives.gradients[row], derivatives.hessians[row]};
      LeafSums& sum = sums[leaf_of_row[row]];
      sum = {sum.gradient + own.gradient, sum.hessian + own.hessian};
    }
    by_block[begin / block_size] = std::move(sums);
    if (!any_left_out) return;
    Buffer<Row> left_out(end - begin);
    size_t n_left_out = 0;
    for (size_t row = begin; row < end; ++row) {
      left_out[n_left_out] = static_cast<Row>(row);
      n_left_out += leaf_of_row[row] == kNotPlaced;
    }
    Pool alone(1);
    route(table_, tree, {left_out.data(), n_left_out}, leaf_of_row, alone);
  });
  std::vector<LeafSums> total(leaves.size());
  for (const std::vector<LeafSums>& sums : by_block) {
    for (size_t leaf = 0; leaf < sums.size(); ++leaf) {
      total[leaf].gradient += sums[leaf].gradient;
      total[leaf].hessian += sums[leaf].hessian;
    }
  }
  return total;
}

}  // namespace covey
