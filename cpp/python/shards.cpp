// Shards, their sums and their tables, as Python sees them.
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/vector.h>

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

template <class Bin>
void write_bins(const Binning& binning, const HeldTable& table, const Output<Bin, 2>& bins) {
  const RawTable& raw = table.raw;
  binning.check(raw);
  require(!raw.is_sparse() && bins.shape(0) == raw.n_columns && bins.shape(1) == raw.n_rows,
          "Bad shape.");
  for (size_t column = 0; column < raw.n_columns; ++column) {
    require(binning.n_bins(column) <= 1u << 8 * sizeof(Bin), "A column has too many bins.");
    binning.bin_rows(raw, column, 0, raw.n_rows, bins.data() + column * raw.n_rows);
  }
}

template <class Bin>
void append(BinnedTable& table, const Input<Bin, 2>& bins) {
  require(bins.shape(0) == table.columns.size(), "The table has another number of columns.");
  table.append(bins.data(), bins.shape(1));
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
  module.def("write_bins", &write_bins<uint8_t>, "binning"_a, "table"_a, "bins"_a.noconvert(),
             Unlocked());
  module.def("write_bins", &write_bins<uint16_t>, "binning"_a, "table"_a, "bins"_a.noconvert(),
             Unlocked());

  module.def("empty_table", [](std::shared_ptr<const Binning> binning, size_t n_rows,
                               const std::vector<double>& nonzero_share) {
    return new BinnedTable(std::move(binning), n_rows, nonzero_share);
  });
  module.def("append_bins", &append<uint8_t>, "table"_a, "bins"_a.noconvert(), Unlocked());
  module.def("append_bins", &append<uint16_t>, "table"_a, "bins"_a.noconvert(), Unlocked());
  module.def("finish_table", &finish, nb::keep_alive<1, 2>(), Unlocked());
}

}  // namespace covey
