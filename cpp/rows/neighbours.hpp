// The mean targets of a point's nearest landmarks.
#pragma once

#include "rows/layers.hpp"

namespace covey {

// For each of the ascending `counts`, the weighted mean of each target over so many landmarks, and
// then the distance to the nearest. Of landmarks that are equally far, the earlier is the nearer.
// With `slack`, one may be taken that is 1 + slack times as far as the right one.
SharedLayer make_neighbours(std::vector<float> landmarks, std::vector<double> targets,
                            std::vector<double> weights, std::vector<size_t> counts,
                            double softening, double slack);

// For each of some points, the places of the `count` nearest of them, the nearest first. It is
// among them itself, unless it has so many copies.
std::vector<int64_t> nearest_points(const std::vector<float>& points, size_t n_axes, size_t count,
                                    double slack);

}  // namespace covey
