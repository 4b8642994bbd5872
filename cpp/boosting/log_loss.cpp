#include "boosting/log_loss.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/cpu.hpp"
#include "runtime/exp.hpp"

namespace covey {
namespace {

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
  const double inflation = static_cast<double>(n_scores) / static_cast<double>(n_scores - 1);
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
  double share[kBatch];
  for (size_t i = 0; i < n; ++i) share[i] = 1 / total[i];
  for (size_t k = 0; k < n_scores; ++k) {
    for (size_t i = 0; i < n; ++i) {
      const double probability = gradients[k * stride + i] * share[i];
      gradients[k * stride + i] = probability - (classes[i] == static_cast<int32_t>(k) ? 1 : 0);
      hessians[k * stride + i] = inflation * probability * (1 - probability);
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

void logistic_pairs(const double* raw, size_t n_rows, double* pairs) {
  vectorized([=] {
    for (size_t row = 0; row < n_rows; ++row) {
      const double score = raw[row], odds = exp_negative(-std::abs(score));
      const double likely = 1 / (1 + odds), unlikely = odds * likely;
      pairs[2 * row] = score > 0 ? unlikely : likely;
      pairs[2 * row + 1] = score > 0 ? likely : unlikely;
    }
  });
}

}  // namespace covey
