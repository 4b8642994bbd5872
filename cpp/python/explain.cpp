// Contributions of the columns to the predictions of trees, and summaries of the columns.
#include "explain/histograms.hpp"
#include "explain/paths.hpp"
#include "explain/shapley.hpp"
#include "python/tables.hpp"

namespace covey {

using namespace nb::literals;

namespace {

template <decltype(shapley_values) share_out>
void explain(const TreeSet& trees, const HeldTable& table, const Input<uint32_t>& sources,
             const Output<double>& base, const Output<double, 3>& values, int n_threads) {
  require(base.size() == trees.n_outputs && values.shape(0) == table.raw.n_rows &&
              sources.size() == trees.binning->columns.size() && values.shape(2) == base.size(),
          "Bad shape.");
  for (size_t column = 0; column < sources.size(); ++column) {
    require(sources(column) < values.shape(1), "A column's source does not exist.");
  }
  share_out(trees, table.raw, {sources.data(), values.shape(1)}, base.data(), values.data(),
            n_threads);
}

nb::tuple histograms(const Input<double, 2>& sorted, size_t least) {
  require(least > 0, "A bin must hold some values.");
  const auto precedes = [](double a, double b) { return a < b || (a == a && b != b); };
  Histograms found;
  for (size_t column = 0; column < sorted.shape(0); ++column) {
    const double* values = sorted.data() + column * sorted.shape(1);
    require(std::is_sorted(values, values + sorted.shape(1), precedes), "The values must ascend.");
    found.add(values, sorted.shape(1), least);
  }
  return nb::make_tuple(to_numpy(std::move(found.starts)), to_numpy(std::move(found.edges)),
                        to_numpy(std::move(found.points)), to_numpy(std::move(found.counts)));
}

}  // namespace

void bind_explain(nb::module_& module) {
  module.def("shapley_values", &explain<shapley_values>, "trees"_a, "table"_a, "sources"_a,
             "base"_a.noconvert(), "values"_a.noconvert(), "n_threads"_a, Unlocked());
  module.def("path_values", &explain<path_values>, "trees"_a, "table"_a, "sources"_a,
             "base"_a.noconvert(), "values"_a.noconvert(), "n_threads"_a, Unlocked());
  module.def("histograms", &histograms, "sorted"_a, "least"_a);
}

}  // namespace covey
