// For a leaf, let z be the share of the training weight that passes a column's splits on the way
// there, and o be 1 if the row passes them all, else 0. The Shapley weights are Beta integrals, so
// the leaf gives column i
//
//   value * integral from 0 to 1 of G(t) * (o_i - z_i) / f_i(t) dt,
//
// where f = z * (1 - t) + o * t, and G is the product of f over the path's d columns. That is a
// polynomial of degree d - 1, which d / 2 quadrature points integrate exactly. G goes down the tree
// as its values at those points, and H, the sum of value * G over the leaves below, comes back up.
// An edge adds H times the change that it makes to its column's (o - z) / f; along a path, those
// changes add up to the last. So a row costs leaves * d, and no term grows with the depth.
#include "explain/shapley.hpp"

#include <map>
#include <optional>
#include <utility>

#include "explain/quadrature.hpp"
#include "explain/survey.hpp"
#include "runtime/cpu.hpp"
#include "runtime/pool.hpp"

namespace covey {

namespace {

constexpr size_t kMostLanes = 64;          // Rows that go down a tree together.
constexpr size_t kMostValues = 1 << 21;    // In a thread's room, unless one row needs more.
constexpr size_t kWorkAStretch = 1 << 20;  // Between two looks for Ctrl-C.

// One thread's room for a block of rows. Each row has a lane, the last index of every array, and
// its arithmetic does not depend on the other lanes.
class Walker {
 public:
  Walker(const TreeSet& set, Sources sources, size_t depth, size_t n_points, size_t width,
         size_t n_lanes)
      : set_(set),
        sources_(sources),
        n_columns_(set.binning->columns.size()),
        last_levels_(sources.size),
        edges_(depth + 1),
        bins_(n_columns_ * n_lanes),
        totals_(sources.size * set.n_outputs * n_lanes),
        passes_((depth + 1) * n_lanes),
        products_((depth + 1) * n_points * n_lanes),
        sums_((depth + 1) * n_points * n_lanes * width),
        inverses_((depth + 1) * n_points) {}

  void load(const RawTable& raw, size_t begin, size_t end) {
    const Binning& binning = *set_.binning;
    n_ = end - begin;
    std::fill(totals_.begin(), totals_.end(), 0.0);
    for (size_t column = 0; column < n_columns_; ++column) {
      if (raw.is_sparse()) {
        std::fill_n(&bins_[column * n_], n_, binning.bin(column, 0));
      } else {
        binning.bin_rows(raw, column, begin, end, &bins_[column * n_]);
      }
    }
    for (size_t row = begin; row < end && raw.is_sparse(); ++row) {
      for (int64_t entry = raw.row_start[row]; entry < raw.row_start[row + 1]; ++entry) {
        const size_t column = raw.entry_column[entry];
        bins_[column * n_ + row - begin] = binning.bin(column, raw.entry_value.key(entry));
      }
    }
  }

  void add(size_t index, const Survey& survey, const Quadrature& rule) {
    const Tree& tree = *set_.trees[index];
    first_output_ = tree.n_outputs == 1 ? index % set_.n_outputs : 0;
    n_points_ = rule.points.size();
    std::fill_n(passes_.begin(), n_, 1.0);
    std::fill_n(products_.begin(), n_points_ * n_, 1.0);
    std::fill_n(inverses_.begin(), n_points_, 1.0);
    std::fill_n(sums_.begin(), n_points_ * n_ * tree.n_outputs, 0.0);
    for_each_edge(
        tree,
        [&](uint32_t number, uint32_t right, Child child, size_t level) {
          follow(tree, number, right, survey.share(tree, number, child), level);
          multiply(rule, level);
          const size_t size = n_points_ * n_ * tree.n_outputs;
          if (child.is_split) std::fill_n(&sums_[level * size], size, 0.0);
          if ((work_ += size) > kWorkAStretch) work_ = 0, check_interrupt();
        },
        [&](uint32_t number, uint32_t, Child child, size_t level) {
          const uint32_t source = sources_.of_column[tree.splits[number].column()];
          if (child.is_split) {
            collect_split(rule, source, tree.n_outputs, level);
          } else {
            collect_leaf(rule, source, tree.value(child.leaf), survey.means, level);
          }
          last_levels_[source] = edges_[level].earlier;
        });
  }

  void store(double* values) const {
    const size_t width = sources_.size * set_.n_outputs;
    for (size_t lane = 0; lane < n_; ++lane) {
      for (size_t at = 0; at < width; ++at) values[lane * width + at] = totals_[at * n_ + lane];
    }
  }

 private:
  // Level 0 stands for a column that the path has not met: z and o are 1, and so is f.
  struct Edge {
    size_t earlier = 0;  // The level of the path's last edge on the same column.
    double share = 1, z = 1;
  };

  void follow(const Tree& tree, uint32_t number, bool right, double share, size_t level) {
    const Split split = tree.splits[number];
    const size_t earlier = std::exchange(last_levels_[sources_.of_column[split.column()]], level);
    edges_[level] = {earlier, share, edges_[earlier].z * share};
    const uint16_t* bins = &bins_[split.column() * n_];
    const double* passed = &passes_[earlier * n_];
    double* __restrict passes = &passes_[level * n_];
    if (split.categorical()) {
      for (size_t i = 0; i < n_; ++i) {
        passes[i] = passed[i] * (tree.goes_right(split, number, bins[i]) == right);
      }
    } else {
      for (size_t i = 0; i < n_; ++i) {
        passes[i] = passed[i] * static_cast<int>(split.is_above(bins[i]) == right);
      }
    }
  }

  // Replaces the column's old f in G by its new one.
  void multiply(const Quadrature& rule, size_t level) {
    const Edge edge = edges_[level];
    const double *passed = &passes_[edge.earlier * n_], *passes = &passes_[level * n_];
    for (size_t q = 0; q < n_points_; ++q) {
      const double t = rule.points[q], unknown = edge.z * (1 - t);
      const double inverse = inverses_[edge.earlier * n_points_ + q];
      inverses_[level * n_points_ + q] = 1 / (unknown + t);
      const double if_passes = (unknown + t) * inverse, if_fails = unknown * inverse;
      const double* above = &products_[((level - 1) * n_points_ + q) * n_];
      double* __restrict below = &products_[(level * n_points_ + q) * n_];
      for (size_t i = 0; i < n_; ++i) {
        const double if_not = passed[i] != 0 ? if_fails : edge.share;
        below[i] = above[i] * (passes[i] != 0 ? if_passes : if_not);
      }
    }
  }

  // Integrates, for each lane, `terms` times the edge's change to (o - z) / f.
  void integrate(const Quadrature& rule, size_t level, const double* terms,
                 double* __restrict integrals) const {
    const Edge edge = edges_[level];
    const double *passed = &passes_[edge.earlier * n_], *passes = &passes_[level * n_];
    std::fill_n(integrals, n_, 0.0);
    for (size_t q = 0; q < n_points_; ++q, terms += n_) {
      const double before = (1 - edges_[edge.earlier].z) * inverses_[edge.earlier * n_points_ + q];
      const double after = (1 - edge.z) * inverses_[level * n_points_ + q];
      const double if_passes = rule.weights[q] * (after - before);
      const double if_fails = rule.weights[q] * (-1 / (1 - rule.points[q]) - before);
      for (size_t i = 0; i < n_; ++i) {
        integrals[i] += terms[i] * (passes[i] != 0 ? if_passes : if_fails);
      }
    }
    for (size_t i = 0; i < n_; ++i) integrals[i] *= passed[i];
  }

  // A constant has no Shapley values, and without the mean a target far from zero loses no digits.
  void collect_leaf(const Quadrature& rule, uint32_t source, const double* value,
                    const std::vector<double>& means, size_t level) {
    const size_t size = n_points_ * n_, width = means.size();
    double integrals[kMostLanes];
    integrate(rule, level, &products_[level * size], integrals);
    for (size_t k = 0; k < width; ++k) {
      add_scaled(total(source, k), integrals, value[k] - means[k], n_);
      add_scaled(&sums_[((level - 1) * width + k) * size], &products_[level * size],
                 value[k] - means[k], size);
    }
  }

  void collect_split(const Quadrature& rule, uint32_t source, size_t width, size_t level) {
    const size_t size = n_points_ * n_;
    double integrals[kMostLanes];
    for (size_t k = 0; k < width; ++k) {
      const double* sums = &sums_[(level * width + k) * size];
      integrate(rule, level, sums, integrals);
      add_scaled(total(source, k), integrals, 1, n_);
      add_scaled(&sums_[((level - 1) * width + k) * size], sums, 1, size);
    }
  }

  double* total(size_t source, size_t k) {
    return &totals_[(source * set_.n_outputs + first_output_ + k) * n_];
  }

  static void add_scaled(double* __restrict to, const double* from, double factor, size_t n) {
    for (size_t i = 0; i < n; ++i) to[i] += factor * from[i];
  }

  const TreeSet& set_;
  const Sources sources_;
  const size_t n_columns_;
  size_t n_ = 0, n_points_ = 0, first_output_ = 0, work_ = 0;
  std::vector<size_t> last_levels_;
  std::vector<Edge> edges_;
  std::vector<uint16_t> bins_;
  std::vector<double> totals_;
  // For each level of the path: o, G, H, and 1 / f for a row that passes.
  std::vector<double> passes_, products_, sums_, inverses_;
};

}  // namespace

void shapley_values(const TreeSet& set, const RawTable& raw, Sources sources, double* base,
                    double* values, int n_threads) {
  set.binning->check(raw);
  std::vector<Survey> surveys;
  std::map<size_t, Quadrature> rules;
  std::vector<uint32_t> uses(sources.size);
  size_t depth = 0, n_points = 1, width = 1;
  for (const auto& tree : set.trees) {
    check_interrupt();
    const size_t first_output = tree->n_outputs == 1 ? surveys.size() % set.n_outputs : 0;
    const Survey& survey = surveys.emplace_back(*tree, sources, uses);
    for (size_t k = 0; k < tree->n_outputs; ++k) base[first_output + k] += survey.means[k];
    rules.try_emplace(survey.n_points, survey.n_points);
    depth = std::max(depth, survey.depth);
    n_points = std::max(n_points, survey.n_points);
    width = std::max(width, tree->n_outputs);
  }
  Pool pool(n_threads);
  const size_t row_size = uses.size() * set.n_outputs;
  const size_t affordable = kMostValues / (row_size + (depth + 1) * n_points * (width + 1)) + 1;
  const size_t n_lanes = std::min({kMostLanes, affordable, raw.n_rows / pool.size() + 1});
  std::vector<std::optional<Walker>> walkers(pool.size());
  pool.run_blocks(raw.n_rows, n_lanes, [&](size_t begin, size_t end, int thread) {
    if (!walkers[thread]) walkers[thread].emplace(set, sources, depth, n_points, width, n_lanes);
    Walker& walker = *walkers[thread];
    walker.load(raw, begin, end);
    for (size_t index = 0; index < surveys.size(); ++index) {
      const Quadrature& rule = rules.at(surveys[index].n_points);
      vectorized([&] { walker.add(index, surveys[index], rule); });
    }
    walker.store(values + begin * row_size);
  });
}

}  // namespace covey
