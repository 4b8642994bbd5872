// The loops between a booster's trees, as Python sees them.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "boosting/lambda_rank.hpp"
#include "boosting/leaves.hpp"
#include "boosting/log_loss.hpp"
#include "boosting/sampling.hpp"
#include "python/tables.hpp"

namespace covey {

using namespace nb::literals;

namespace {

template <class A, class B>
bool same_shape(const A& a, const B& b) {
  return a.shape(0) == b.shape(0) && a.shape(1) == b.shape(1);
}

void log_loss(const Input<int32_t>& classes, const Input<double, 2>& raw,
              const Output<double, 2>& gradients, const Output<double, 2>& hessians, Pool& pool) {
  require(raw.shape(0) > 0 && raw.shape(1) == classes.size() && same_shape(raw, gradients) &&
              same_shape(raw, hessians),
          "Each row needs a class, scores and room for their derivatives.");
  log_loss_derivatives(classes.data(), raw.data(), raw.shape(0), raw.shape(1), gradients.data(),
                       hessians.data(), pool);
}

Array<double> pairs(const Input<double, 2>& raw) {
  std::vector<double> both(2 * raw.size());
  logistic_pairs(raw.data(), raw.size(), both.data());
  return to_numpy(std::move(both), {raw.size(), 2});
}

void make_queries(RankedQueries* self, const Input<Row>& rows, const Input<uint32_t>& sizes,
                  const Input<double>& gains, size_t depth) {
  new (self) RankedQueries(to_vector(rows), to_vector(sizes), to_vector(gains), depth);
}

Array<double> ndcg(const RankedQueries& queries, const Input<double>& scores) {
  require(scores.size() >= queries.n_rows(), "Each row needs a score.");
  return to_numpy([&] {
    nb::gil_scoped_release unlocked;
    return queries.ndcg(scores.data());
  }());
}

void lambdas(const RankedQueries& queries, const Input<double>& scores,
             const Output<double>& gradients, const Output<double>& hessians, Pool& pool) {
  require(std::min({scores.size(), gradients.size(), hessians.size()}) >= queries.n_rows(),
          "Each row needs a score and room for its derivatives.");
  queries.derive(scores.data(), gradients.data(), hessians.data(), pool);
}

Array<Row> uniformly(const Input<Row>& rows, double share, uint64_t seed, const Shard& shard) {
  require(share > 0 && share <= 1, "A sample needs a share of the rows.");
  const Rows all = checked_rows(rows, shard.is_whole() ? INT32_MAX : shard.n_positions);
  return to_numpy(sample_uniformly(all, share, seed, shard));
}

Array<Row> one_side(const Input<Row>& rows, double top_share, double other_share, uint64_t seed,
                    const Output<double, 2>& gradients, const Output<double, 2>& hessians,
                    Pool& pool, const Shard& shard) {
  require(same_shape(gradients, hessians), "Each gradient needs a hessian.");
  require_rows(shard, gradients.shape(1));
  require(top_share >= 0 && top_share < 1 && other_share > 0, "The shares are out of range.");
  const size_t n_scores = gradients.shape(0), n_rows = gradients.shape(1);
  return to_numpy([&] {
    nb::gil_scoped_release unlocked;
    return sample_one_side(checked_rows(rows, n_rows), top_share, other_share, seed,
                           gradients.data(), hessians.data(), n_scores, n_rows, shard, pool);
  }());
}

void add_values(const Tree& tree, const Input<uint32_t>& leaves, const Output<double>& scores,
                Pool& pool) {
  require(leaves.size() == scores.size(), "Each row needs a leaf and a score.");
  // Giving up the interpreter's lock costs more than a short loop does.
  std::optional<nb::gil_scoped_release> unlocked;
  if (leaves.size() > 16384) unlocked.emplace();
  add_leaf_values(tree, leaves.data(), leaves.size(), scores.data(), pool);
}

void add_whole_tree(const Tree& tree, const BinnedTable& table, const Output<double>& scores,
                    Pool& pool) {
  require(scores.size() == table.n_rows, "Each row needs a score.");
  require_same_bins(tree, table);
  add_tree(tree, table, scores.data(), pool);
}

Array<double> quantiles(const Input<double>& values, const std::optional<Input<double>>& weights,
                        const Input<Row>& rows, const Input<uint32_t>& leaves, size_t n_leaves,
                        double level, Pool& pool) {
  require(leaves.size() == values.size() && (!weights || weights->size() == values.size()),
          "Each row needs a value, a weight and a leaf.");
  return to_numpy([&] {
    nb::gil_scoped_release unlocked;
    return leaf_quantiles(values.data(), weights ? weights->data() : nullptr,
                          checked_rows(rows, values.size()), leaves.data(), n_leaves, level, pool);
  }());
}

Tree monotonic(Tree tree, const std::vector<int8_t>& directions) {
  require(tree.values.size() == tree.n_leaves(), "Each leaf needs one value of its own.");
  restore_monotonicity(tree, directions);
  return tree;
}

}  // namespace

void bind_boosting(nb::module_& module) {
  module.def("log_loss_derivatives", &log_loss, "classes"_a, "raw"_a, "gradients"_a.noconvert(),
             "hessians"_a.noconvert(), "pool"_a, Unlocked());
  module.def("logistic_pairs", &pairs, "raw"_a);
  nb::class_<RankedQueries>(module, "RankedQueries")
      .def("__init__", &make_queries, "rows"_a, "sizes"_a, "gains"_a, "depth"_a)
      .def("ndcg", &ndcg, "scores"_a)
      .def("derive", &lambdas, "scores"_a, "gradients"_a.noconvert(), "hessians"_a.noconvert(),
           "pool"_a, Unlocked());
  module.def("sample_uniformly", &uniformly, "rows"_a, "share"_a, "seed"_a, "shard"_a = Shard());
  module.def("sample_one_side", &one_side, "rows"_a, "top_share"_a, "other_share"_a, "seed"_a,
             "gradients"_a.noconvert(), "hessians"_a.noconvert(), "pool"_a, "shard"_a = Shard());
  module.def("add_tree", &add_whole_tree, "tree"_a, "table"_a, "scores"_a.noconvert(), "pool"_a,
             Unlocked());
  module.def("add_leaf_values", &add_values, "tree"_a, "leaves"_a, "scores"_a.noconvert(),
             "pool"_a);
  module.def("leaf_quantiles", &quantiles, "values"_a, "weights"_a.none(), "rows"_a, "leaves"_a,
             "n_leaves"_a, "level"_a, "pool"_a);
  module.def("restore_monotonicity", &monotonic, "tree"_a, "directions"_a);
}

}  // namespace covey
