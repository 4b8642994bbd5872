// Raw tables, binnings and binned tables, as Python sees them.
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/vector.h>

#include "binning/edges.hpp"
#include "binning/tiles.hpp"
#include "python/tables.hpp"

namespace covey {

using namespace nb::literals;

namespace {

using AnyArray = nb::ndarray<nb::ro, nb::device::cpu>;

RawColumn first_column(const AnyArray& array, size_t n_dimensions) {
  require(array.ndim() == n_dimensions, "The values have another number of dimensions.");
  RawColumn column{static_cast<const char*>(array.data()),
                   static_cast<ptrdiff_t>(array.stride(0) * array.itemsize())};
  if (array.dtype() == nb::dtype<float>()) {
    column.type = ValueType::kFloat32;
  } else if (array.dtype() == nb::dtype<int64_t>()) {
    column.type = ValueType::kInt64;
  } else {
    require(array.dtype() == nb::dtype<double>(), "Values must be float32, float64 or int64.");
  }
  return column;
}

HeldTable from_matrix(const AnyArray& matrix) {
  const RawColumn first = first_column(matrix, 2);
  HeldTable table{{matrix.shape(0), matrix.shape(1), {}, nullptr, nullptr, {}}, {matrix}};
  table.raw.columns.assign(matrix.shape(1), first);
  const auto step = static_cast<ptrdiff_t>(matrix.stride(1) * matrix.itemsize());
  ptrdiff_t index = 0;
  for (RawColumn& column : table.raw.columns) column.data += index++ * step;
  return table;
}

HeldTable from_columns(const std::vector<AnyArray>& columns) {
  require(!columns.empty(), "A table needs a column.");
  HeldTable table{{columns[0].size(), columns.size(), {}, nullptr, nullptr, {}}, columns};
  for (const AnyArray& column : columns) {
    table.raw.columns.push_back(first_column(column, 1));
    require(column.size() == table.raw.n_rows, "The columns differ in length.");
  }
  return table;
}

HeldTable from_sparse(const Input<int64_t>& row_start, const Input<int32_t>& columns,
                      const AnyArray& values, size_t n_columns) {
  const int64_t* start = row_start.data();
  const char* message = "The sparse matrix is damaged: its indices are out of order or of range.";
  require(row_start.size() > 0 && start[0] == 0, message);
  const size_t n_rows = row_start.size() - 1;
  require(std::is_sorted(start, start + n_rows + 1), message);
  require(static_cast<size_t>(start[n_rows]) <= std::min(columns.size(), values.size()), message);
  for (size_t row = 0; row < n_rows; ++row) {
    int64_t previous = -1;
    for (int64_t entry = start[row]; entry < start[row + 1]; previous = columns(entry++)) {
      require(columns(entry) > previous, message);
    }
    require(previous < static_cast<int64_t>(n_columns), message);
  }
  return {{n_rows, n_columns, {}, start, columns.data(), first_column(values, 1)},
          {AnyArray(row_start), AnyArray(columns), values}};
}

// Edges cross as 64-bit patterns: those of a double in a float column, else the integer itself.
nb::tuple binning_arrays(const Binning& binning) {
  std::vector<uint8_t> kinds;
  std::vector<uint32_t> n_bins;
  std::vector<int64_t> edges;
  for (const Binning::Column& column : binning.columns) {
    kinds.push_back(static_cast<uint8_t>(column.kind));
    n_bins.push_back(column.n_bins);
    for (size_t i = 1; column.kind != ColumnKind::kCategory && i + 1 < column.n_bins; ++i) {
      const Key edge = binning.edges[column.first_edge + i];
      edges.push_back(column.kind == ColumnKind::kFloat ? bits_of(to_double(edge)) : edge);
    }
  }
  return nb::make_tuple(to_numpy(kinds), to_numpy(n_bins), to_numpy(edges));
}

void make_binning(Binning* self, const Input<uint8_t>& kinds, const Input<uint32_t>& n_bins,
                  const Input<int64_t>& edges) {
  require(kinds.size() == n_bins.size() && kinds.size() <= kMaxColumns, "Bad number of columns.");
  Binning binning;
  size_t next = 0;
  for (size_t index = 0; index < kinds.size(); ++index) {
    require(kinds(index) <= 2, "A column is of no known kind.");
    const auto kind = static_cast<ColumnKind>(kinds(index));
    const uint32_t least_bins = kind == ColumnKind::kCategory ? 1 : 2;
    require(n_bins(index) >= least_bins && n_bins(index) <= kMaxBins, "Bad number of bins.");
    binning.columns.push_back({kind, n_bins(index), binning.edges.size()});
    if (kind == ColumnKind::kCategory) continue;
    require(edges.size() - next >= n_bins(index) - 2, "There are too few bin edges.");
    binning.edges.push_back(kMissing);
    for (uint32_t i = 2; i < n_bins(index); ++i, ++next) {
      const Key edge = kind == ColumnKind::kFloat ? to_key(from_bits(edges(next))) : edges(next);
      require(edge > binning.edges.back(), "A column's bin edges do not ascend.");
      binning.edges.push_back(edge);
    }
  }
  require(next == edges.size(), "There are too many bin edges.");
  new (self) Binning(std::move(binning));
}

void make_table(BinnedTable* self, const HeldTable& table, const Input<int64_t>& n_levels,
                uint32_t max_bins, bool for_gradients, bool bundle,
                std::shared_ptr<const Binning> given, Pool& pool) {
  const FoundBinning found =
      find_binning(table.raw, to_vector(n_levels), {max_bins, for_gradients}, pool);
  BinnedTable binned(given != nullptr ? given : found.binning, table.raw, found.nonzero_share,
                     pool);
  const SparseTiles for_sparse = bundle ? SparseTiles::kBundlesAndLists : SparseTiles::kLists;
  add_tiles(binned, for_gradients ? for_sparse : SparseTiles::kNone, pool);
  new (self) BinnedTable(std::move(binned));
}

}  // namespace

void bind_binning(nb::module_& module) {
  nb::class_<HeldTable>(module, "RawTable")
      .def_static("from_matrix", &from_matrix)
      .def_static("from_columns", &from_columns)
      .def_static("from_sparse", &from_sparse);

  nb::class_<Binning>(module, "Binning")
      .def("__init__", &make_binning)
      .def_prop_ro("n_columns", [](const Binning& binning) { return binning.columns.size(); })
      .def("arrays", &binning_arrays);

  nb::class_<BinnedTable>(module, "BinnedTable")
      .def("__init__", &make_table, "table"_a, "n_levels"_a, "max_bins"_a, "for_gradients"_a,
           "bundle"_a, "binning"_a.none(), "pool"_a, Unlocked())
      .def("keep_only_tiles", &BinnedTable::keep_only_tiles)
      .def_ro("binning", &BinnedTable::binning)
      .def_ro("n_rows", &BinnedTable::n_rows)
      .def_prop_ro(
          "informative", [](const BinnedTable& table) { return to_numpy(table.informative); },
          nb::rv_policy::automatic);
}

}  // namespace covey
