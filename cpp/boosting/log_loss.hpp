// The derivatives of the log loss, whose NumPy form costs as much as a tree.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/pool.hpp"

namespace covey {

// `raw`, `gradients` and `hessians` have a row of n_rows for each score. One score is the log odds
// of class 1; several are the inputs of a softmax, whose K hessians are multiplied by K / (K - 1).
void log_loss_derivatives(const int32_t* classes, const double* raw, size_t n_scores, size_t n_rows,
                          double* gradients, double* hessians, Pool& pool);

// Writes the probabilities of classes 0 and 1 for each log odds.
void logistic_pairs(const double* raw, size_t n_rows, double* pairs);

}  // namespace covey
