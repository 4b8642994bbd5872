#include "learners/network.hpp"

#include <cmath>
#include <cstdint>
#include <cstring>

#include "runtime/cpu.hpp"

namespace covey {
namespace {

// To about seven places. It is exactly 0 far below zero, since a tiny share would lead to slow
// subnormal numbers. With x = k log 2 + r, e^r is the (3, 3) Padé approximant.
float logistic(float x) {
  constexpr float kLog2 = 0.69314718f, kRounder = 0x1.8p23f, kFarthest = 20;
  x = x > -kFarthest ? x : -kFarthest;
  x = x < kFarthest ? x : kFarthest;
  const float rounded = x * (1 / kLog2) + kRounder;  // k is in the low bits.
  const float r = x - (rounded - kRounder) * kLog2, r2 = r * r;
  const float even = 1 + r2 * 0.1f, odd = r * (0.5f + r2 * (1.0f / 120));
  uint32_t bits;
  std::memcpy(&bits, &rounded, sizeof bits);
  bits = (bits + 127) << 23;
  float power;
  std::memcpy(&power, &bits, sizeof power);
  return 1 - (even - odd) / ((even - odd) + (even + odd) * power);
}

template <bool kMasked>
void gate_rows(float* __restrict values, const float* __restrict bias, size_t n_rows,
               size_t n_units, float steepness, const float* __restrict mask,
               float* __restrict slopes) {
  for (size_t first = 0; first < n_rows * n_units; first += n_units) {
    COVEY_INDEPENDENT
    for (size_t unit = 0; unit < n_units; ++unit) {
      const size_t at = first + unit;
      const float sum = values[at] + bias[unit];
      const float share = logistic(steepness * sum);
      const float kept = kMasked ? share * mask[at] : share;
      values[at] = sum * kept;
      // With s = logistic(k x), the slope of x s is s (1 + k x (1 - s)).
      slopes[at] = kept * (1 + steepness * sum * (1 - share));
    }
  }
}

}  // namespace

void pass_gates(float* values, const float* bias, size_t n_rows, size_t n_units, float steepness,
                const float* mask, float* slopes) {
  vectorized([=] {
    if (mask) return gate_rows<true>(values, bias, n_rows, n_units, steepness, mask, slopes);
    gate_rows<false>(values, bias, n_rows, n_units, steepness, mask, slopes);
  });
}

void adam_step(float* gradients, float* momentum, float* squares, size_t n, float memory,
               float long_memory, float size) {
  vectorized([&] {
    const float share = 1 - memory, long_share = 1 - long_memory, length = size;
    COVEY_INDEPENDENT
    for (size_t i = 0; i < n; ++i) {
      // With no floor, an idle unit's moments would decay into slow subnormal numbers.
      const float gradient = gradients[i] + 1e-15f;
      const float first = momentum[i] + share * (gradient - momentum[i]);
      const float second = squares[i] + long_share * (gradient * gradient - squares[i]);
      momentum[i] = first;
      squares[i] = second;
      gradients[i] = length * first / (std::sqrt(second) + 1e-8f);
    }
  });
}

void take_step(float* parameters, const float* steps, float* averages, size_t n, float keep,
               float share) {
  vectorized([&] {
    const float kept = keep, moved = share;
    COVEY_INDEPENDENT
    for (size_t i = 0; i < n; ++i) {
      const float parameter = parameters[i] * kept - steps[i];
      parameters[i] = parameter;
      averages[i] += moved * (parameter - averages[i]);
    }
  });
}

}  // namespace covey
