#include "boosting/log_loss.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/bits.hpp"
#include "runtime/cpu.hpp"

namespace covey {
namespace {

// e^x for x <= 0, to nine digits. Unlike the C library's, it vectorises, and it rounds the same on
// every platform. It writes x = k log 2 + r with |r| <= log 2 / 2, and sums the series of e^r.
inline double exp_negative(double x) {
  constexpr double kLog2 = 0.6931471805599453, kRounder = 0x1.8p52;
  x = x > -700 ? x : -700;
  const double rounded = x * (1 / kLog2) + kRounder;  // k is now in the low bits.
  const double r = x - (rounded - kRounder) * kLog2, r2 = r * r;
  const double low = (1 + r) + r2 * (1.0 / 2 + r * (1.0 / 6));
  const double high = (1.0 / 24 + r * (1.0 / 120)) + r2 * (1.0 / 720 + r * (1.0 / 5040));
  const double series = low + r2 * r2 * (high + r2 * r2 * (1.0 / 40320));
  const uint64_t power = (static_cast<uint64_t>(bits_of(rounded)) + 1023) << 52;
  return series * from_bits(static_cast<int64_t>(power));
}

void logistic(const int32_t* classes, const double* raw, size_t n, double* __restrict gradients,
              double* __restrict hessians) {
  for (size_t row = 0; row < n; ++row) {
    const double odds = exp_negative(-std::abs(raw[row]));
    const double likely = 1 / (1 + odds), unlikely = odds * likely;
    const double sign = 1 - 2 * classes[row];  // Of the gradient: + in class 0, - in class 1.
    gradients[row] = sign * (sign * raw[row] > 0 ? likely : unlikely);
    hessians[row] = likely * unlikely;
  }
}

constexpr size_t kBatch = 512;

void softmax(const int32_t* classes, const double* raw, size_t n_scores, size_t stride, size_t n,
             double* __restrict gradients, double* __restrict hessians) {
  double largest[kBatch], total[kBatch] = {};
  std::copy_n(raw, n, largest);
  for (size_t k = 1; k < n_scores; ++k) {
    for (size_t i = 0; i < n; ++i) {
      largest[i] = raw[k * stride + i] > largest[i] ? raw[k * stride + i] : largest[i];
    }
  }
  for (size_t k = 0; k < n_scores; ++k) {
    for (size_t i = 0; i < n; ++i) {
      total[i] += gradients[k * stride + i] = exp_negative(raw[k * stride + i] - largest[i]);
    }
  }
  for (size_t k = 0; k < n_scores; ++k) {
    for (size_t i = 0; i < n; ++i) {
      const double probability = gradients[k * stride + i] / total[i];
      gradients[k * stride + i] = probability - (classes[i] == static_cast<int32_t>(k) ? 1 : 0);
      hessians[k * stride + i] = probability * (1 - probability);
    }
  }
}

}  // namespace

void log_loss_derivatives(const int32_t* classes, const double* raw, size_t n_scores, size_t n_rows,
                          double* gradients, double* hessians, Pool& pool) {
  pool.run_blocks(n_rows, 16 * kBatch, [&](size_t begin, size_t end, int) {
    vectorized([&] {
      for (size_t at = begin; at < end; at += kBatch) {
        const size_t n = std::min(kBatch, end - at);
        if (n_scores == 1) {
          logistic(classes + at, raw + at, n, gradients + at, hessians + at);
        } else {
          softmax(classes + at, raw + at, n_scores, n_rows, n, gradients + at, hessians + at);
        }
      }
    });
  });
}

}  // namespace covey
