// The two kinds of tree growing, as Python sees them.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <map>

#include "gradient/side_by_side.hpp"
#include "impurity/search.hpp"
#include "python/tables.hpp"

namespace covey {

using namespace nb::literals;

namespace {

void make_limits(Limits* self, std::optional<size_t> max_depth, std::optional<size_t> max_leaves,
                 size_t min_split_rows, size_t min_leaf_rows, bool shallow_first) {
  require(min_leaf_rows > 0 && max_leaves.value_or(1) > 0, "A tree needs a leaf with a row.");
  new (self) Limits{max_depth.value_or(SIZE_MAX), max_leaves.value_or(SIZE_MAX), min_split_rows,
                    min_leaf_rows, shallow_first};
}

Tree grow_by_impurity(const BinnedTable& table, const std::string& criterion, size_t n_outputs,
                      const std::optional<Input<int32_t>>& classes,
                      const std::optional<Input<double, 2>>& values, const Input<double>& weights,
                      const Input<uint32_t>& columns, const Limits& limits,
                      size_t columns_per_split, bool random_thresholds, double min_leaf_weight,
                      double min_gain, double pruning_cost, std::vector<int8_t> directions,
                      uint64_t seed) {
  static const std::map<std::string, Impurity> impurities{
      {"squared_error", Impurity::kSquaredError},
      {"poisson", Impurity::kPoisson},
      {"gini", Impurity::kGini},
      {"entropy", Impurity::kEntropy}};
  Targets targets{impurities.at(criterion), n_outputs, nullptr, nullptr};
  const size_t n_rows = table.n_rows;
  if (targets.impurity == Impurity::kGini || targets.impurity == Impurity::kEntropy) {
    require(classes && classes->size() == n_rows, "Each row needs a class.");
    targets.classes = classes->data();
    const auto is_class = [&](int32_t code) { return static_cast<size_t>(code) < n_outputs; };
    require(std::all_of(targets.classes, targets.classes + n_rows, is_class), "No such class.");
  } else {
    require(values && n_outputs > 0 && values->size() == n_rows * n_outputs, "Bad target shape.");
    targets.values = values->data();
  }
  const auto is_plain = [](const Tile& tile) { return tile.packs.empty(); };
  require(std::all_of(table.tiles.begin(), table.tiles.end(), is_plain),
          "The table is a booster's.");
  require(weights.size() == n_rows, "Each row needs a weight.");
  if (!directions.empty()) {
    require(directions.size() == table.columns.size(), "Bad constraints.");
    require(n_outputs <= (targets.classes != nullptr ? 2 : 1), "Constraints need a single value.");
  }
  for (uint32_t column : to_vector(columns)) {
    require(std::binary_search(table.informative.begin(), table.informative.end(), column),
            "A tree can split only on columns that vary.");
  }
  return grow_impurity_tree(table, targets, weights.data(), to_vector(columns),
                            {limits, columns_per_split, random_thresholds, min_leaf_weight,
                             min_gain, pruning_cost, std::move(directions)},
                            seed);
}

void make_gradient_grower(GradientGrower* self, const BinnedTable& table, Pool& pool,
                          const Limits& limits, bool symmetric, bool random_thresholds, double l1,
                          double l2, double max_step, double min_hessian, double min_gain,
                          double category_smoothing, double category_cost, double share_per_tree,
                          double share_per_split, std::vector<int8_t> directions,
                          std::vector<std::vector<uint32_t>> interactions) {
  require(directions.empty() || directions.size() == table.columns.size(), "Bad constraints.");
  for (double share : {share_per_tree, share_per_split}) {
    require(share > 0 && share <= 1, "A share of the columns must be above 0 and at most 1.");
  }
  for (std::vector<uint32_t>& set : interactions) {
    std::sort(set.begin(), set.end());
    require(set.empty() || set.back() < table.columns.size(), "No such column.");
  }
  new (self)
      GradientGrower(table,
                     {limits, symmetric, random_thresholds, Penalties{l1, l2}, max_step,
                      min_hessian, min_gain, category_smoothing, category_cost, share_per_tree,
                      share_per_split, std::move(directions), std::move(interactions)},
                     pool);
}

Tree grow_by_gradient(GradientGrower& grower, const Input<double>& gradients,
                      const Input<double>& hessians, const Input<Row>& sample, double rate,
                      uint64_t seed, const Output<uint32_t>& leaves, double care) {
  const size_t n = grower.n_rows();
  require(gradients.size() == n && hessians.size() == n && leaves.size() == n,
          "Each row needs a gradient, a hessian and room for its leaf.");
  return grower.grow({gradients.data(), hessians.data()}, {sample.data(), sample.size()}, rate,
                     seed, care, leaves.data());
}

std::vector<Tree> add_round(SideBySide& growers, const Input<double, 2>& gradients,
                            const Input<double, 2>& hessians, const Input<Row>& sample, double rate,
                            const std::vector<uint64_t>& seeds, double care,
                            const Output<double, 2>& scores) {
  const auto fits = [&](const auto& array) {
    return array.shape(0) == seeds.size() && array.shape(1) == growers.n_rows();
  };
  require(fits(gradients) && fits(hessians) && fits(scores),
          "Each tree needs a gradient, a hessian and a score for each row.");
  return growers.add_round({gradients.data(), hessians.data()}, {sample.data(), sample.size()},
                           rate, seeds, care, scores.data());
}

}  // namespace

void bind_growers(nb::module_& module) {
  nb::class_<Limits>(module, "Limits")
      .def("__init__", &make_limits, "max_depth"_a.none(), "max_leaves"_a.none(),
           "min_split_rows"_a, "min_leaf_rows"_a, "shallow_first"_a = false);

  module.def("grow_by_impurity", &grow_by_impurity, "table"_a, "criterion"_a, "n_outputs"_a,
             "classes"_a.none(), "values"_a.none(), "weights"_a, "columns"_a, "limits"_a,
             "columns_per_split"_a, "random_thresholds"_a, "min_leaf_weight"_a, "min_gain"_a,
             "pruning_cost"_a, "directions"_a, "seed"_a, Unlocked());

  nb::class_<GradientGrower>(module, "GradientGrower")
      .def("__init__", &make_gradient_grower, "table"_a, "pool"_a, "limits"_a, "symmetric"_a,
           "random_thresholds"_a, "l1"_a, "l2"_a, "max_step"_a, "min_hessian"_a, "min_gain"_a,
           "category_smoothing"_a, "category_cost"_a, "share_per_tree"_a, "share_per_split"_a,
           "directions"_a, "interactions"_a, nb::keep_alive<1, 2>(), nb::keep_alive<1, 3>())
      .def("grow", &grow_by_gradient, "gradients"_a, "hessians"_a, "sample"_a, "rate"_a, "seed"_a,
           "leaves"_a.noconvert(), "care"_a = INFINITY, Unlocked());

  nb::class_<SideBySide>(module, "SideBySide")
      .def(nb::init<const GradientGrower&, Pool&>(), nb::keep_alive<1, 2>(), nb::keep_alive<1, 3>())
      .def("add_round", &add_round, "gradients"_a, "hessians"_a, "sample"_a, "rate"_a, "seeds"_a,
           "care"_a, "scores"_a.noconvert(), Unlocked());
}

}  // namespace covey
