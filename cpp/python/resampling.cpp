// Resamples, and statistics of many of them, as Python sees them.
#include <nanobind/nanobind.h>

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
    for (size_t index = begin; index < end; ++index) work(index, thread);
  });
}

// Fills `out` with statistic(counts, thread) of each resample.
template <class Statistic>
void from_counts(const Sampler& sampler, uint64_t seed, Pool& pool, Output<double>& out,
                 const Statistic& statistic) {
  std::vector<std::vector<uint32_t>> scratch(pool.size());
  double* results = out.data();
  for_each_resample(sampler, out.size(), pool, [&](size_t index, int thread) {
    std::vector<uint32_t>& counts = scratch[thread];
    counts.assign(sampler.n_rows(), 0);
    sampler.count(seed, index, counts.data());
    results[index] = vectorized([&] { return statistic(counts.data(), thread); });
  });
}

Ranked ranked(const Sampler& sampler, const Input<uint32_t>& rows, const Input<double>& weights) {
  require(rows.size() == weights.size(), "Each ranked row needs a weight.");
  require(all_below(rows, sampler.n_rows()), "A row number is out of range.");
  return {rows.data(), weights.data(), rows.size()};
}

Array<int64_t> rows(const Sampler& sampler, uint64_t seed, uint64_t first, uint32_t n_resamples,
                    uint32_t expected_size) {
  std::vector<int64_t> drawn;
  {
    nb::gil_scoped_release unlocked;
    drawn.reserve(size_t{n_resamples} * expected_size);
    for (uint64_t i = 0; i < n_resamples; ++i) {
      sampler.fold(seed, first + i, &drawn, [](std::vector<int64_t>* list, size_t row) {
        list->push_back(static_cast<int64_t>(row));
      });
    }
  }
  return to_numpy(std::move(drawn));
}

Array<int32_t> counts(const Sampler& sampler, uint64_t seed, uint64_t index) {
  std::vector<int32_t> counted;
  {
    nb::gil_scoped_release unlocked;
    counted.resize(sampler.n_rows());
    sampler.count(seed, index, reinterpret_cast<uint32_t*>(counted.data()));
  }
  return to_numpy(std::move(counted));
}

void sums(const Sampler& sampler, uint64_t seed, Input<double, 2> columns, Pool& pool,
          Output<double, 2> out) {
  const size_t n_columns = columns.shape(0), n_rows = columns.shape(1);
  require(n_columns > 0 && n_rows == sampler.n_rows(), "Each row needs a value in each column.");
  require(out.shape(1) == n_columns + 1, "The output needs a place for the size and each sum.");
  const double* values = columns.data();
  double* results = out.data();
  for_each_resample(sampler, out.shape(0), pool, [&](size_t index, int) {
    double* result = results + index * (n_columns + 1);
    for (size_t c = 0; c < n_columns; ++c) {
      const auto [size, sum] = sampler.sum(seed, index, values + c * n_rows);
      result[0] = static_cast<double>(size);
      result[c + 1] = sum;
    }
  });
}

void quantiles(const Sampler& sampler, uint64_t seed, Input<double> values, Input<uint32_t> order,
               double level, Pool& pool, Output<double> out) {
  const size_t n_rows = sampler.n_rows();
  require(values.size() == n_rows && order.size() == n_rows, "Each row needs one value.");
  require(all_below(order, n_rows), "A row number is out of range.");
  require(level >= 0 && level <= 1, "A quantile's level lies between 0 and 1.");
  const Quantile quantile(values.data(), order.data(), n_rows, level);
  from_counts(sampler, seed, pool, out,
              [&](const uint32_t* counted, int) { return quantile(counted); });
}

void areas(const Sampler& sampler, uint64_t seed, bool under_roc, Input<uint32_t> positives,
           Input<double> positive_weights, Input<uint32_t> negatives,
           Input<double> negative_weights, Input<uint32_t, 2> places, Pool& pool,
           Output<double> out) {
  const Curves curves{ranked(sampler, positives, positive_weights),
                      ranked(sampler, negatives, negative_weights), places.data()};
  require(places.shape(0) == positives.size() && places.shape(1) == 3,
          "Each positive row needs three places.");
  for (size_t i = 0; i < places.size(); ++i) {
    require(places.data()[i] <= (i % 3 == 2 ? positives : negatives).size(),
            "A place in the ranking is out of range.");
  }
  std::vector<std::vector<double>> scratch(pool.size());
  from_counts(sampler, seed, pool, out, [&](const uint32_t* counted, int thread) {
    scratch[thread].resize(curves.scratch_size());
    return under_roc ? curves.roc_auc(counted, scratch[thread].data())
                     : curves.average_precision(counted, scratch[thread].data());
  });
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
      .def("quantiles", &quantiles, "seed"_a, "values"_a, "order"_a, "level"_a, "pool"_a, out)
      .def("areas", &areas, "seed"_a, "under_roc"_a, "positives"_a, "positive_weights"_a,
           "negatives"_a, "negative_weights"_a, "places"_a, "pool"_a, out);
}

}  // namespace covey
