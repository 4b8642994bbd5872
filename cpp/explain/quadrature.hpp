// Gauss-Legendre quadrature on [0, 1]: n points integrate polynomials below degree 2n exactly.
#pragma once

#include <cmath>
#include <cstddef>
#include <vector>

namespace covey {

struct Quadrature {
  std::vector<double> points, weights;

  // The points are the roots of the Legendre polynomial, found by Newton's method.
  explicit Quadrature(size_t n) : points(n), weights(n) {
    constexpr double kPi = 3.14159265358979323846;
    constexpr int kSteps = 6;  // Each doubles the digits, and the first guess has two.
    for (size_t i = 0; i < n; ++i) {
      double x = std::cos(kPi * (i + 0.75) / (n + 0.5)), slope = 1;
      for (int step = 0; step < kSteps; ++step) {
        double value = 1, previous = 0;
        for (size_t degree = 1; degree <= n; ++degree) {
          const double next = ((2 * degree - 1) * x * value - (degree - 1) * previous) / degree;
          previous = value, value = next;
        }
        slope = n * (previous - x * value) / ((1 - x) * (1 + x));
        x -= value / slope;
      }
      points[i] = (1 + x) / 2;
      weights[i] = 1 / ((1 - x) * (1 + x) * slope * slope);
    }
  }
};

}  // namespace covey
