// Contributions of the columns to the predictions of trees.
#include "explain/shapley.hpp"
#include "python/tables.hpp"

namespace covey {

using namespace nb::literals;

namespace {

void explain(const TreeSet& trees, const HeldTable& table, const Input<uint32_t>& sources,
             const Output<double>& base, const Output<double, 3>& values, int n_threads) {
  require(base.size() == trees.n_outputs && values.shape(0) == table.raw.n_rows &&
              sources.size() == trees.binning->columns.size() && values.shape(2) == base.size(),
          "Bad shape.");
  for (size_t column = 0; column < sources.size(); ++column) {
    require(sources(column) < values.shape(1), "A column's source does not exist.");
  }
  shapley_values(trees, table.raw, {sources.data(), values.shape(1)}, base.data(), values.data(),
                 n_threads);
}

}  // namespace

void bind_explain(nb::module_& module) {
  module.def("shapley_values", &explain, "trees"_a, "table"_a, "sources"_a, "base"_a.noconvert(),
             "values"_a.noconvert(), "n_threads"_a, Unlocked());
}

}  // namespace covey
