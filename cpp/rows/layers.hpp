// Functions of a row, and those of smooth models. A batch and a single row run the same loops, and
// every sum is taken in the order of its terms, so a row's bits are its own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

namespace covey {

// A function from some numbers of a row to some others.
class Layer {
 public:
  Layer(size_t inputs, size_t outputs) : n_inputs(inputs), n_outputs(outputs) {}
  virtual ~Layer() = default;

  // Both arrays hold one row after another.
  virtual void apply(const double* inputs, size_t n_rows, double* outputs) const = 0;

  const size_t n_inputs, n_outputs;
};

using SharedLayer = std::shared_ptr<const Layer>;

// What is too large becomes infinite, as in NumPy.
inline float to_float32(double value) {
  static_assert(std::numeric_limits<float>::is_iec559);
  return static_cast<float>(value);
}

// An intercept plus a broken line of each input. `heights` has a row for each knot, and then one
// for each input that is missing. They are floats or doubles; the sums are doubles.
template <class Stored>
SharedLayer make_curves(std::vector<double> intercept, std::vector<int64_t> starts,
                        std::vector<double> knots, std::vector<Stored> heights);

// The product with a matrix of shape (inputs, outputs), plus a bias.
SharedLayer make_dense(const double* matrix, size_t n_inputs, std::vector<double> bias);

// The Matérn kernel of order 3/2 with each column of a matrix of shape (inputs, landmarks).
SharedLayer make_similarities(const double* matrix, size_t n_inputs, size_t n_landmarks);

// Each input times the logistic of `steepness` times it; if that is infinite, its positive part.
SharedLayer make_gates(size_t n_units, double steepness);

// Two classes' probabilities, from the second's log odds.
SharedLayer make_logistic();

// Layers of which each reads the one before.
SharedLayer make_chain(std::vector<SharedLayer> layers);

// Layers of which each reads its own part of the inputs, and gives its part of the outputs.
SharedLayer make_side_by_side(std::vector<SharedLayer> layers);

}  // namespace covey
