// Fitted trees as Python sees them, with the checks on arrays that come from outside.
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/vector.h>

#include <cmath>
#include <string_view>

#include "python/tables.hpp"
#include "trees/partition.hpp"
#include "trees/tree_set.hpp"

namespace covey {

using namespace nb::literals;

namespace {

enum SplitFlag : uint8_t { kMissingRight = 1, kCategorical = 2, kLeftSplits = 4, kRightSplits = 8 };

Array<double> value_array(const Tree& tree) {
  return to_numpy(tree.values, {tree.values.size() / tree.n_outputs, tree.n_outputs});
}

// A categorical split's "threshold" is the length of its list.
nb::dict tree_arrays(const Tree& tree) {
  std::vector<uint8_t> flags;
  std::vector<uint32_t> columns;
  std::vector<uint16_t> thresholds;
  for (size_t number = 0; number < tree.splits.size(); ++number) {
    const Split split = tree.splits[number];
    flags.push_back(static_cast<uint8_t>(split.missing_right() * kMissingRight |
                                         split.categorical() * kCategorical |
                                         split.child_splits() * kLeftSplits));
    columns.push_back(split.column());
    thresholds.push_back(static_cast<uint16_t>(
        split.categorical() ? tree.category_start[number + 1] - tree.category_start[number]
                            : split.threshold()));
  }
  nb::dict arrays;
  arrays["flags"] = to_numpy(std::move(flags));
  arrays["columns"] = to_numpy(std::move(columns));
  arrays["thresholds"] = to_numpy(std::move(thresholds));
  arrays["categories"] = to_numpy(tree.categories);
  arrays["values"] = value_array(tree);
  arrays["value_rows"] = to_numpy(tree.value_rows);
  arrays["covers"] = to_numpy(tree.covers);
  arrays["gains"] = to_numpy(tree.gains);
  return arrays;
}

void read_splits(Tree& tree, const Binning& binning, const Input<uint8_t>& flags,
                 const Input<uint32_t>& columns, const Input<uint16_t>& thresholds,
                 const Input<uint16_t>& categories) {
  const size_t n = flags.size();
  require(columns.size() == n && thresholds.size() == n, "A tree's arrays differ in length.");
  tree.splits.reserve(n);
  size_t n_reached = n > 0, n_listed = 0;
  for (size_t number = 0; number < n; ++number) {
    require(flags(number) < 16 && number < n_reached, "A tree's splits do not form a tree.");
    require(columns(number) < binning.columns.size(), "A split's column does not exist.");
    Rule rule{columns(number),
              thresholds(number),
              (flags(number) & kMissingRight) != 0,
              (flags(number) & kCategorical) != 0,
              {}};
    const uint32_t n_bins = binning.n_bins(rule.column);
    require(rule.categorical == binning.is_categorical(rule.column), "A split is of another kind.");
    require(rule.threshold + 1u < n_bins + rule.categorical, "A threshold is past the last bin.");
    require(rule.threshold > 0 || !rule.missing_right, "A split sends no value left.");
    if (rule.categorical) {
      require(categories.size() - n_listed >= rule.threshold, "A split's levels are cut short.");
      for (size_t i = 0; i < rule.threshold; ++i) {
        const uint16_t bin = categories(n_listed++);
        require(bin > (i > 0 ? rule.categories.back() : 0) && bin < n_bins, "A level is amiss.");
        rule.categories.push_back(bin);
      }
    }
    const bool left_splits = flags(number) & kLeftSplits,
               right_splits = flags(number) & kRightSplits;
    n_reached += left_splits + right_splits;
    tree.add_split(rule, left_splits, right_splits);
  }
  require(n_reached == n && n_listed == categories.size(), "A tree's splits do not form a tree.");
  std::vector<uint32_t> used = to_vector(columns);
  std::sort(used.begin(), used.end());
  tree.columns.assign(used.begin(), std::unique(used.begin(), used.end()));
}

void set_values(Tree& tree, const Input<double, 2>& values, std::vector<uint32_t> value_rows) {
  const size_t n_rows = values.shape(0);
  require(
      values.shape(1) > 0 && (value_rows.empty() ? n_rows : value_rows.size()) == tree.n_leaves(),
      "Each leaf needs a value.");
  for (uint32_t row : value_rows) require(row < n_rows, "A leaf's value does not exist.");
  tree.n_outputs = values.shape(1);
  tree.values.assign(values.data(), values.data() + values.size());
  tree.value_rows = std::move(value_rows);
  for (double value : tree.values) require(std::isfinite(value), "A leaf's value is not finite.");
}

void make_tree(Tree* self, const Binning& binning, const Input<uint8_t>& flags,
               const Input<uint32_t>& columns, const Input<uint16_t>& thresholds,
               const Input<uint16_t>& categories, const Input<double, 2>& values,
               const Input<uint32_t>& value_rows, const Input<float>& covers,
               const Input<double>& gains) {
  Tree tree;
  read_splits(tree, binning, flags, columns, thresholds, categories);
  set_values(tree, values, to_vector(value_rows));
  require(covers.size() == tree.n_leaves(), "Each leaf needs a cover.");
  require(gains.size() == tree.columns.size(), "Each column of a tree needs a gain.");
  tree.covers = to_vector(covers);
  tree.gains = to_vector(gains);
  new (self) Tree(std::move(tree));
}

Array<double> leaf_values(const Tree& tree) {
  std::vector<double> values(tree.n_leaves() * tree.n_outputs);
  for (size_t leaf = 0; leaf < tree.n_leaves(); ++leaf) {
    std::copy_n(tree.value(leaf), tree.n_outputs, &values[leaf * tree.n_outputs]);
  }
  return to_numpy(std::move(values), {tree.n_leaves(), tree.n_outputs});
}

void route_rows(const Tree& tree, const BinnedTable& table, const Input<Row>& rows,
                const Output<uint32_t>& leaves, Pool& pool) {
  require(leaves.size() == table.n_rows, "Each row of the table needs room for its leaf.");
  require_same_bins(tree, table);
  route(table, tree, checked_rows(rows, table.n_rows), leaves.data(), pool);
}

void predict(const TreeSet& trees, const HeldTable& table, const Output<double, 2>& sums,
             int n_threads) {
  require(sums.shape(0) == table.raw.n_rows && sums.shape(1) == trees.n_outputs, "Bad shape.");
  trees.predict(table.raw, sums.data(), n_threads);
}

// An array of one row, through the buffer protocol: several times quicker to open than an ndarray.
class RowView {
 public:
  RowView(nb::handle array, int flags)
      : is_open_(PyObject_GetBuffer(array.ptr(), &view_, flags) == 0) {
    if (!is_open_) PyErr_Clear();
  }
  RowView(const RowView&) = delete;
  ~RowView() {
    if (is_open_) PyBuffer_Release(&view_);
  }

  bool holds(size_t n, std::string_view format) const {
    return is_open_ && view_.ndim == 2 && view_.shape[0] == 1 &&
           static_cast<size_t>(view_.shape[1]) == n && view_.format == format;
  }
  char* data() const { return static_cast<char*>(view_.buf); }
  ptrdiff_t stride() const { return view_.strides[1]; }

 private:
  Py_buffer view_;
  bool is_open_;
};

bool predict_complete_row(const TreeSet& trees, nb::handle matrix, nb::handle out) {
  const RowView row(matrix, PyBUF_RECORDS_RO), sums(out, PyBUF_RECORDS | PyBUF_C_CONTIGUOUS);
  const size_t n_columns = trees.binning->columns.size();
  const bool is_single = row.holds(n_columns, "f");
  if (!(is_single || row.holds(n_columns, "d")) || !sums.holds(trees.n_outputs, "d")) return false;
  return trees.predict_complete_row(
      {row.data(), row.stride(), is_single ? ValueType::kFloat32 : ValueType::kFloat64},
      reinterpret_cast<double*>(sums.data()));
}

void apply(const TreeSet& trees, const HeldTable& table, const Output<int32_t, 2>& leaves,
           int n_threads) {
  require(leaves.shape(0) == table.raw.n_rows && leaves.shape(1) == trees.trees.size(),
          "Bad shape.");
  trees.apply(table.raw, leaves.data(), n_threads);
}

}  // namespace

void bind_trees(nb::module_& module) {
  nb::class_<Tree>(module, "Tree")
      .def("__init__", &make_tree, "binning"_a, "flags"_a, "columns"_a, "thresholds"_a,
           "categories"_a, "values"_a, "value_rows"_a, "covers"_a, "gains"_a)
      .def("arrays", &tree_arrays)
      .def_prop_ro("n_leaves", &Tree::n_leaves)
      .def_prop_ro("depth", &Tree::depth)
      .def_prop_ro("n_bytes", &Tree::n_bytes)
      .def("leaf_values", &leaf_values)
      .def("distinct_values", &value_array)
      .def("column_gains",
           [](const Tree& tree) {
             return nb::make_tuple(to_numpy(tree.columns), to_numpy(tree.gains));
           })
      .def("with_distinct_values",
           [](Tree tree, const Input<double, 2>& values) {
             set_values(tree, values, tree.value_rows);
             return tree;
           })
      .def("route", &route_rows, "table"_a, "rows"_a, "leaves"_a.noconvert(), "pool"_a, Unlocked());

  nb::class_<TreeSet>(module, "TreeSet")
      .def(nb::init<std::shared_ptr<const Binning>, std::vector<std::shared_ptr<const Tree>>,
                    size_t>())
      .def("predict", &predict, "table"_a, "sums"_a.noconvert(), "n_threads"_a, Unlocked())
      .def("predict_complete_row", &predict_complete_row)
      .def("apply", &apply, "table"_a, "leaves"_a.noconvert(), "n_threads"_a, Unlocked());
}

}  // namespace covey
