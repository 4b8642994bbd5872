// The elementwise parts of a network's training step, each in one pass. BLAS does the products.
#pragma once

#include <cstddef>

namespace covey {

// Adds the bias to each row of `values`, and puts x logistic(steepness x) in place of each sum x.
// Its derivative goes to `slopes`. Both are multiplied by `mask`, unless that is null.
void pass_gates(float* values, const float* bias, size_t n_rows, size_t n_units, float steepness,
                const float* mask, float* slopes);

// Updates Adam's two moments, which keep `memory` and `long_memory` of themselves. Each gradient
// becomes `size` times the first moment over the root of the second.
void adam_step(float* gradients, float* momentum, float* squares, size_t n, float memory,
               float long_memory, float size);

// Multiplies each parameter by `keep`, subtracts its step, and moves its average this `share` of
// the way there.
void take_step(float* parameters, const float* steps, float* averages, size_t n, float keep,
               float share);

}  // namespace covey
