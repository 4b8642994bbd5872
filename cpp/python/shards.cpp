// Shards, their sums and their tables, as Python sees them.
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/vector.h>

#include <numeric>

#include "binning/binner.hpp"
#include "binning/edges.hpp"
#include "binning/tiles.hpp"
#include "boosting/sums.hpp"
#include "python/tables.hpp"

namespace covey {

using namespace nb::literals;

namespace {

// The caller keeps `positions` and `all_reduce` alive for as long as the shard or a copy is used.
void make_shard(Shard* self, const Input<uint32_t>& positions, size_t n_rows_in_all,
                nb::handle all_reduce) {
  require(n_rows_in_all <= INT32_MAX, "Trees take 1 to 2,147,483,647 rows.");
  const Rows own = checked_rows(positions, n_rows_in_all);
  const auto call = [all_reduce](int64_t* values, size_t n, Reduction reduction) {
    nb::gil_scoped_acquire lock;
    const nb::object result = all_reduce(to_numpy(std::vector<int64_t>(values, values + n)),
                                         reduction == Reduction::kSum ? "sum" : "max");
    const auto reduced = nb::cast<Input<int64_t>>(result);
    require(reduced.size() == n, "The shards are out of step.");
    std::copy_n(reduced.data(), n, values);
  };
  new (self) Shard{own.data, own.size, n_rows_in_all - own.size, call};
}

Array<double> sums(const Shard& shard, const Input<double>& values,
                   const std::optional<Input<int32_t>>& codes, size_t n_codes) {
  require(n_codes > 0, "There is no code.");
  const auto is_code = [&](int32_t code) { return static_cast<size_t>(code) < n_codes; };
  require(!codes || (codes->size() == values.size() &&
                     std::all_of(codes->data(), codes->data() + codes->size(), is_code)),
          "Each value needs a code.");
  static constexpr int32_t kNone = 0;  // The data of an empty array may be null.
  const int32_t* first = !codes ? nullptr : codes->size() > 0 ? codes->data() : &kNone;
  return to_numpy(sums_by_code(values.data(), first, values.size(), n_codes, shard));
}

// Each tally is a table of one column of distinct values, and their counts.
using Tallies = std::map<uint32_t, std::pair<HeldTable, Input<int64_t>>>;

std::pair<std::shared_ptr<Binning>, std::vector<double>> binning_of_sample(
    const HeldTable& sample, const Input<int64_t>& n_levels, uint32_t max_bins,
    const Tallies& tallies) {
  std::map<uint32_t, std::vector<Run>> runs;
  for (const auto& [column, tally] : tallies) {
    const RawTable& values = tally.first.raw;
    require(values.columns.size() == 1 && values.n_rows == tally.second.size(),
            "Each value needs a count.");
    for (size_t i = 0; i < values.n_rows; ++i) {
      runs[column].push_back({values.columns[0].key(i), static_cast<size_t>(tally.second(i))});
    }
  }
  nb::gil_scoped_release unlocked;
  Pool alone(1);
  FoundBinning found = find_binning(sample.raw, to_vector(n_levels), {max_bins, true}, alone, runs);
  return {std::move(found.binning), std::move(found.nonzero_share)};
}

// Bins travel as two arrays of (columns, rows): bytes for the columns that those hold, and the
// rest.
template <class Narrow, class Wide>
void require_room(const Binning& binning, const Narrow& narrow, const Wide& wide, size_t n_rows) {
  const auto is_wide = [](const Binning::Column& column) { return column.n_bins > kNarrowBins; };
  const auto n_wide =
      static_cast<size_t>(std::count_if(binning.columns.begin(), binning.columns.end(), is_wide));
  require(narrow.shape(0) == binning.columns.size() - n_wide && wide.shape(0) == n_wide &&
              narrow.shape(1) == n_rows && wide.shape(1) == n_rows,
          "The bins have another shape.");
}

void write_bins(const Binning& binning, const HeldTable& table, const Output<uint8_t, 2>& narrow,
                const Output<uint16_t, 2>& wide) {
  const RawTable& raw = table.raw;
  binning.check(raw);
  require(!raw.is_sparse(), "The table must be dense.");
  require_room(binning, narrow, wide, raw.n_rows);
  std::vector<uint32_t> columns(raw.n_columns);
  std::iota(columns.begin(), columns.end(), 0);
  const Binner binner(binning, raw, columns);
  for (size_t column = 0, n_wide = 0, n = raw.n_rows; column < raw.n_columns; ++column) {
    if (binning.n_bins(column) > kNarrowBins) {
      binner.write(column, 0, n, wide.data() + n_wide++ * n);
    } else {
      binner.write(column, 0, n, narrow.data() + (column - n_wide) * n);
    }
  }
}

void append(BinnedTable& table, const Input<uint8_t, 2>& narrow, const Input<uint16_t, 2>& wide) {
  require_room(*table.binning, narrow, wide, narrow.shape(1));
  table.append(narrow.data(), wide.data(), narrow.shape(1));
}

void finish(BinnedTable& table, const Shard& shard, bool bundle, Pool& pool) {
  require_rows(shard, table.n_rows);
  table.finish(shard);
  add_tiles(table, bundle ? SparseTiles::kBundlesAndLists : SparseTiles::kLists, pool);
}

}  // namespace

void bind_shards(nb::module_& module) {
  nb::class_<Shard>(module, "Shard")
      .def(nb::init<>())
      .def("__init__", &make_shard, "positions"_a.noconvert(), "n_rows_in_all"_a, "all_reduce"_a,
           nb::keep_alive<1, 2>(), nb::keep_alive<1, 4>())
      .def("sums", &sums, "values"_a, "codes"_a.none(), "n_codes"_a);

  module.def("rows_for_edges", [](size_t n_rows, uint32_t max_bins) {
    return to_numpy(rows_for_edges(n_rows, max_bins));
  });
  module.def("binning_of_sample", &binning_of_sample);
  module.def("write_bins", &write_bins, "binning"_a, "table"_a, "narrow"_a.noconvert(),
             "wide"_a.noconvert(), Unlocked());

  module.def("empty_table", [](std::shared_ptr<const Binning> binning, size_t n_rows,
                               const std::vector<double>& nonzero_share) {
    return new BinnedTable(std::move(binning), n_rows, nonzero_share);
  });
  module.def("append_bins", &append, Unlocked());
  module.def("finish_table", &finish, nb::keep_alive<1, 2>(), Unlocked());
}

}  // namespace covey
