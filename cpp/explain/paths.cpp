#include "explain/paths.hpp"

#include "explain/survey.hpp"
#include "runtime/pool.hpp"

namespace covey {

namespace {

constexpr uint32_t kRoot = UINT32_MAX;
constexpr size_t kRowsABlock = 1024;

// A tree's edges, to be followed from a leaf up. Those of split k are numbers 2k and 2k + 1.
struct Ascent {
  struct Edge {
    uint32_t above, source;
  };
  std::vector<Edge> edges;
  std::vector<uint32_t> edge_of_leaf;
  std::vector<double> changes;  // For each edge and output.

  Ascent(const Tree& tree, const Survey& survey, Sources sources)
      : edges(2 * tree.splits.size(), {kRoot, 0}),
        edge_of_leaf(tree.n_leaves(), kRoot),
        changes(edges.size() * tree.n_outputs) {
    const size_t width = tree.n_outputs;
    std::vector<double> means(tree.splits.size() * width);
    for (auto number = static_cast<uint32_t>(tree.splits.size()); number-- > 0;) {
      const Split split = tree.splits[number];
      const double* sides[2];
      for (uint32_t right = 0; right < 2; ++right) {
        const Child child = child_of(split, number, right);
        const uint32_t edge = 2 * number + right;
        edges[edge].source = sources.of_column[split.column()];
        if (child.is_split) {
          edges[2 * child.split].above = edges[2 * child.split + 1].above = edge;
        } else {
          edge_of_leaf[child.leaf] = edge;
        }
        sides[right] = child.is_split ? &means[child.split * width] : tree.value(child.leaf);
      }
      const double right_share = survey.share(tree, number, child_of(split, number, 1));
      for (size_t k = 0; k < width; ++k) {
        const double gap = sides[1][k] - sides[0][k];
        means[number * width + k] = sides[0][k] + right_share * gap;
        changes[2 * number * width + k] = -right_share * gap;
        changes[(2 * number + 1) * width + k] = (1 - right_share) * gap;
      }
    }
  }
};

}  // namespace

void path_values(const TreeSet& set, const RawTable& raw, Sources sources, double* base,
                 double* values, int n_threads) {
  const size_t n_trees = set.trees.size(), row_size = sources.size * set.n_outputs;
  std::vector<int32_t> leaves(raw.n_rows * n_trees);
  set.apply(raw, leaves.data(), n_threads);
  std::fill_n(values, raw.n_rows * row_size, 0.0);
  std::vector<uint32_t> uses(sources.size);
  std::vector<Ascent> ascents;
  const auto first_output = [&](size_t index) {
    return set.trees[index]->n_outputs == 1 ? index % set.n_outputs : 0;
  };
  for (size_t index = 0; index < n_trees; ++index) {
    check_interrupt();
    const Tree& tree = *set.trees[index];
    const Survey survey(tree, sources, uses);
    for (size_t k = 0; k < tree.n_outputs; ++k) base[first_output(index) + k] += survey.means[k];
    ascents.emplace_back(tree, survey, sources);
  }
  Pool pool(n_threads);
  pool.run_blocks(raw.n_rows, kRowsABlock, [&](size_t begin, size_t end, int) {
    for (size_t index = 0; index < n_trees; ++index) {
      const Ascent& ascent = ascents[index];
      const size_t width = set.trees[index]->n_outputs, first = first_output(index);
      for (size_t row = begin; row < end; ++row) {
        double* own = values + row * row_size + first;
        uint32_t edge = ascent.edge_of_leaf[leaves[row * n_trees + index]];
        for (; edge != kRoot; edge = ascent.edges[edge].above) {
          double* total = own + ascent.edges[edge].source * set.n_outputs;
          const double* change = &ascent.changes[edge * width];
          total[0] += change[0];
          for (size_t k = 1; k < width; ++k) total[k] += change[k];
        }
      }
    }
  });
}

}  // namespace covey
