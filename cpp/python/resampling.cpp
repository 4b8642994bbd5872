// Resamples, and statistics of many of them, as Python sees them.
#include <nanobind/nanobind.h>

#include <algorithm>
#include <vector>

#include "python/arrays.hpp"
#include "resampling/sampler.hpp"
#include "resampling/statistics.hpp"
#include "runtime/cpu.hpp"
#include "runtime/pool.hpp"
#include "runtime/require.hpp"

namespace covey {

using namespace nb::literals;

namespace {

// A task makes about this many draws: a fraction of a millisecond, yet worth handing to a thread.
constexpr size_t kDrawsPerTask = 1 << 18;

// Calls work(index, thread) for each resample, without the interpreter's lock.
template <class Work>
void for_each_resample(const Sampler& sampler, size_t n_resamples, Pool& pool, const Work& work) {
  nb::gil_scoped_release unlocked;
  const size_t per_task = 1 + kDrawsPerTask / (size_t{sampler.n_rows()} + 1);
  pool.run_blocks(n_resamples, per_task, [&](size_t begin, size_t end, int thread) {
    vectorized([&] {
      for (size_t index = begin; index < end; ++index) work(index, thread);
    });
  });
}

// Fills `out` with statistic(counts) of each resample, where row r is counted in place ranks[r].
template <class Statistic>
void from_counts(const Sampler& sampler, uint64_t seed, const Input<uint32_t>& ranks, Pool& pool,
                 Output<double>& out, const Statistic& statistic) {
  const Sampler ranked = sampler.renamed(to_vector(ranks));
  std::vector<std::vector<uint32_t>> scratch(pool.size());
  double* results = out.data();
  for_each_resample(ranked, out.size(), pool, [&](size_t index, int thread) {
    std::vector<uint32_t>& counts = scratch[thread];
    counts.assign(ranked.n_rows(), 0);
    ranked.count(seed, index, counts.data());
    results[index] = statistic(counts.data());
  });
}

Array<int64_t> rows(const Sampler& sampler, uint64_t seed, uint64_t first, uint32_t n_resamples,
                    uint32_t expected_size) {
  std::vector<int64_t> drawn;
  {
    nb::gil_scoped_release unlocked;
    drawn.reserve(size_t{n_resamples} * expected_size);
    vectorized([&] {
      for (uint64_t i = 0; i < n_resamples; ++i) {
        sampler.visit(seed, first + i, [&](const uint32_t* piece, size_t n) {
          drawn.insert(drawn.end(), piece, piece + n);
        });
      }
    });
  }
  return to_numpy(std::move(drawn));
}

Array<int32_t> counts(const Sampler& sampler, uint64_t seed, uint64_t index) {
  std::vector<int32_t> counted;
  {
    nb::gil_scoped_release unlocked;
    counted.resize(sampler.n_rows());
    vectorized([&] { sampler.count(seed, index, reinterpret_cast<uint32_t*>(counted.data())); });
  }
  return to_numpy(std::move(counted));
}

void sums(const Sampler& sampler, uint64_t seed, Input<double, 2> columns, Pool& pool,
          Output<double, 2> out) {
  const size_t n_columns = columns.shape(0), n_rows = columns.shape(1);
  require(n_rows == sampler.n_rows(), "A column needs one value for each row.");
  require(out.shape(1) == n_columns + 1, "The output needs a place for the size and each sum.");
  const double* values = columns.data();
  double* results = out.data();
  for_each_resample(sampler, out.shape(0), pool, [&](size_t index, int) {
    double* result = results + index * (n_columns + 1);
    std::fill_n(result, n_columns + 1, 0.0);
    sampler.visit(seed, index, [&](const uint32_t* piece, size_t n) {
      result[0] += static_cast<double>(n);
      add_rows(values, n_columns, n_rows, piece, n, result + 1);
    });
  });
}

void quantiles(const Sampler& sampler, uint64_t seed, Input<uint32_t> ranks, Input<double> sorted,
               double level, Pool& pool, Output<double> out) {
  require(sorted.size() == sampler.n_rows(), "There must be one value for each row.");
  require(level >= 0 && level <= 1, "A quantile's level lies between 0 and 1.");
  from_counts(sampler, seed, ranks, pool, out, [&](const uint32_t* counted) {
    return counted_quantile(sorted.data(), counted, sampler.n_rows(), level);
  });
}

template <double (*Area)(const Ranking&, const uint32_t*)>
void areas(const Sampler& sampler, uint64_t seed, Input<uint32_t> ranks, Input<double> positive,
           Input<double> negative, Input<uint8_t> ends_tie, Pool& pool, Output<double> out) {
  const size_t n_rows = sampler.n_rows();
  require(positive.size() == n_rows && negative.size() == n_rows && ends_tie.size() == n_rows,
          "There must be one value for each row.");
  const Ranking ranking{positive.data(), negative.data(), ends_tie.data(), n_rows};
  from_counts(sampler, seed, ranks, pool, out,
              [&](const uint32_t* counted) { return Area(ranking, counted); });
}

}  // namespace

void bind_resampling(nb::module_& module) {
  module.def("splitmix", &splitmix);

  nb::enum_<Choice>(module, "Choice")
      .value("WITH_REPLACEMENT", Choice::kWithReplacement)
      .value("WITHOUT_REPLACEMENT", Choice::kWithoutReplacement)
      .value("IN_TURN", Choice::kInTurn);

  using Numbers = Input<uint32_t>;
  const auto out = "out"_a.noconvert();
  nb::class_<Sampler>(module, "Sampler")
      .def("__init__",
           [](Sampler* self, uint32_t n_rows, Choice choice, Numbers n_units, Numbers n_draws,
              Numbers begin, Numbers end, Numbers order) {
             new (self) Sampler(n_rows, choice, to_vector(n_units), to_vector(n_draws),
                                to_vector(begin), to_vector(end), to_vector(order));
           })
      .def("rows", &rows)
      .def("counts", &counts)
      .def("sums", &sums, "seed"_a, "columns"_a, "pool"_a, out)
      .def("quantiles", &quantiles, "seed"_a, "ranks"_a, "values"_a, "level"_a, "pool"_a, out)
      .def("roc_auc", &areas<counted_roc_auc>, "seed"_a, "ranks"_a, "positive"_a, "negative"_a,
           "ends_tie"_a, "pool"_a, out)
      .def("average_precision", &areas<counted_average_precision>, "seed"_a, "ranks"_a,
           "positive"_a, "negative"_a, "ends_tie"_a, "pool"_a, out);
}

}  // namespace covey
