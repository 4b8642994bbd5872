// The loops of Auto's networks and derived columns, as Python sees them.
#include <nanobind/stl/optional.h>

#include "learners/network.hpp"
#include "learners/screen.hpp"
#include "python/arrays.hpp"
#include "rows/neighbours.hpp"
#include "runtime/require.hpp"

namespace covey {

using namespace nb::literals;

namespace {

using Floats = nb::ndarray<float, nb::c_contig, nb::device::cpu>;  // Of any shape.

// Giving up the interpreter's lock costs more than a short loop does.
std::optional<nb::gil_scoped_release> unlocked_for(size_t n_values) {
  if (n_values <= 16384) return std::nullopt;
  return std::optional<nb::gil_scoped_release>(std::in_place);
}

void gates(const Output<float, 2>& values, const Input<float>& bias, float steepness,
           const std::optional<Input<float>>& mask, const Floats& slopes) {
  require(bias.size() == values.shape(1) && slopes.size() == values.size() &&
              (!mask || mask->size() == values.size()),
          "Each unit needs a bias, and each value a mask and room for its slope.");
  const auto unlocked = unlocked_for(values.size());
  pass_gates(values.data(), bias.data(), values.shape(0), values.shape(1), steepness,
             mask ? mask->data() : nullptr, slopes.data());
}

void adam(const Floats& gradients, const Floats& momentum, const Floats& squares, float memory,
          float long_memory, float size) {
  require(momentum.size() == gradients.size() && squares.size() == gradients.size(),
          "Each gradient needs two moments.");
  const auto unlocked = unlocked_for(gradients.size());
  adam_step(gradients.data(), momentum.data(), squares.data(), gradients.size(), memory,
            long_memory, size);
}

void step(const Floats& parameters, const Floats& steps, const Floats& averages, float keep,
          float share) {
  require(steps.size() == parameters.size() && averages.size() == parameters.size(),
          "Each parameter needs a step and an average.");
  const auto unlocked = unlocked_for(parameters.size());
  take_step(parameters.data(), steps.data(), averages.data(), parameters.size(), keep, share);
}

Array<double> sums_by_bin(const Input<float, 2>& candidates, const Input<float, 2>& edges,
                          const Input<double, 2>& terms) {
  const size_t n = candidates.shape(0), n_rows = terms.shape(0), n_terms = terms.shape(1);
  require(edges.shape(0) == n && edges.shape(1) == kScreenBins - 1 && candidates.shape(1) == n_rows,
          "Each candidate needs its edges, and each row its terms.");
  std::vector<double> sums(n * kScreenBins * n_terms);
  {
    nb::gil_scoped_release unlocked;
    for (size_t at = 0; at < n; ++at) {
      sum_by_bin(candidates.data() + at * n_rows, edges.data() + at * (kScreenBins - 1),
                 terms.data(), n_rows, n_terms, sums.data() + at * kScreenBins * n_terms);
    }
  }
  return to_numpy(std::move(sums), {n, kScreenBins, n_terms});
}

Array<int64_t> nearest(const Input<float, 2>& points, size_t count, double slack) {
  std::vector<int64_t> found;
  {
    nb::gil_scoped_release unlocked;
    found = nearest_points({points.data(), points.data() + points.size()}, points.shape(1), count,
                           slack);
  }
  return to_numpy(std::move(found), {points.shape(0), count});
}

}  // namespace

void bind_learners(nb::module_& module) {
  module.def("pass_gates", &gates, "values"_a.noconvert(), "bias"_a, "steepness"_a, "mask"_a.none(),
             "slopes"_a.noconvert());
  module.def("adam_step", &adam, "gradients"_a.noconvert(), "momentum"_a.noconvert(),
             "squares"_a.noconvert(), "memory"_a, "long_memory"_a, "size"_a);
  module.def("take_step", &step, "parameters"_a.noconvert(), "steps"_a, "averages"_a.noconvert(),
             "keep"_a, "share"_a);
  module.attr("SCREEN_BINS") = kScreenBins;
  module.def("sums_by_bin", &sums_by_bin, "candidates"_a, "edges"_a, "terms"_a);
  module.def("nearest_points", &nearest, "points"_a, "count"_a, "slack"_a);
}

}  // namespace covey
