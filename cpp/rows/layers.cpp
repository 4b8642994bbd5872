#include "rows/layers.hpp"

#include <cfloat>
#include <cmath>
#include <functional>

#include "boosting/log_loss.hpp"
#include "rows/panels.hpp"
#include "rows/search.hpp"
#include "runtime/buffer.hpp"
#include "runtime/exp.hpp"
#include "runtime/require.hpp"

namespace covey {
namespace {

template <class Stored>
class Curves : public Layer {
 public:
  Curves(std::vector<double> intercept, std::vector<int64_t> starts, std::vector<double> knots,
         std::vector<Stored> heights)
      : Layer(starts.size() - 1, intercept.size()),
        intercept_(std::move(intercept)),
        knots_(std::move(knots)),
        heights_(std::move(heights)),
        starts_(std::move(starts)) {}

  void apply(const double* inputs, size_t n_rows, double* outputs) const override {
    std::vector<Place> places(n_inputs);
    vectorized([&] {
      for (size_t row = 0; row < n_rows; ++row, inputs += n_inputs, outputs += n_outputs) {
        // A network's heights outgrow the cache, so all are asked for before any is read.
        for (size_t curve = 0; curve < n_inputs; ++curve) {
          places[curve] = locate(curve, inputs[curve]);
          fetch(places[curve]);
        }
        std::fill_n(outputs, n_outputs, 0.0);
        for (const Place& place : places) add(place, outputs);
        for (size_t k = 0; k < n_outputs; ++k) outputs[k] += intercept_[k];
      }
    });
  }

 private:
  // A value lies this `share` of the way from one row of heights to the next.
  struct Place {
    const Stored* heights;
    double share;
  };

  Place locate(size_t curve, double value) const {
    if (std::isnan(value)) return {&heights_[(knots_.size() + curve) * n_outputs], 0};
    const size_t first = starts_[curve], n = starts_[curve + 1] - first;
    const size_t n_passed =
        count_leading(&knots_[first], n, [value](double knot) { return knot <= value; });
    const size_t left = first + n_passed - (n_passed > 0);
    const Stored* heights = &heights_[left * n_outputs];
    if (n_passed == 0 || n_passed == n) return {heights, 0};
    const double low = knots_[left], high = knots_[left + 1];
    return {heights, std::isinf(high - low) ? (value / 2 - low / 2) / (high / 2 - low / 2)
                                            : (value - low) / (high - low)};
  }

  void fetch(const Place& place) const {
    constexpr size_t kInALine = 64 / sizeof(Stored);
    const size_t n = place.share == 0 ? n_outputs : 2 * n_outputs;
    for (size_t k = 0; k < n; k += kInALine) prefetch(place.heights + k);
  }

  void add(const Place& place, double* __restrict sums) const {
    const size_t width = n_outputs;
    const auto [heights, share] = place;
    if (share == 0) {
      for (size_t k = 0; k < width; ++k) sums[k] += heights[k];
      return;
    }
    // In this form, and kept from rounding past its end, a monotone piece is exactly monotone.
    for (size_t k = 0; k < width; ++k) {
      const double a = heights[k], b = heights[width + k];
      sums[k] += std::min(std::max(a + share * (b - a), std::min(a, b)), std::max(a, b));
    }
  }

  std::vector<double> intercept_, knots_;
  std::vector<Stored> heights_;
  std::vector<int64_t> starts_;
};

template <class Stored>
class Dense : public Layer {
 public:
  Dense(const double* matrix, size_t inputs, std::vector<double> bias)
      : Layer(inputs, bias.size()), panels_(matrix, inputs, bias.size()), bias_(std::move(bias)) {}

  void apply(const double* inputs, size_t n_rows, double* outputs) const override {
    vectorized([&] {
      panels_.sum(inputs, n_rows, outputs, [](double x, double weight) { return x * weight; });
      for (size_t row = 0; row < n_rows; ++row) {
        for (size_t k = 0; k < n_outputs; ++k) outputs[row * n_outputs + k] += bias_[k];
      }
    });
  }

 private:
  Panels<Stored> panels_;
  std::vector<double> bias_;
};

template <class Stored>
class Similarities : public Layer {
 public:
  Similarities(const double* matrix, size_t inputs, size_t outputs)
      : Layer(inputs, outputs), panels_(matrix, inputs, outputs) {}

  void apply(const double* inputs, size_t n_rows, double* outputs) const override {
    vectorized([&] {
      panels_.sum(inputs, n_rows, outputs, [](double x, double y) { return (x - y) * (x - y); });
      for (size_t i = 0, n = n_rows * n_outputs; i < n; ++i) {
        const double distance = std::sqrt(outputs[i]);
        outputs[i] = distance > 700 ? 0 : (distance + 1) * exp_negative(-distance);
      }
    });
  }

 private:
  Panels<Stored> panels_;
};

class Gates : public Layer {
 public:
  Gates(size_t n_units, double steepness) : Layer(n_units, n_units), steepness_(steepness) {}

  void apply(const double* inputs, size_t n_rows, double* outputs) const override {
    vectorized([=, n = n_rows * n_inputs, steepness = steepness_] {
      if (std::isinf(steepness)) {
        for (size_t i = 0; i < n; ++i) outputs[i] = inputs[i] < 0 ? 0 : inputs[i];
        return;
      }
      for (size_t i = 0; i < n; ++i) {
        // Beyond this the gate is shut to the last bit, and smaller odds would slow what follows.
        const double odds = exp_negative(-std::min(std::abs(inputs[i] * steepness), 100.0));
        outputs[i] = inputs[i] * (inputs[i] > 0 ? 1 : odds) / (1 + odds);
      }
    });
  }

 private:
  double steepness_;
};

class Logistic : public Layer {
 public:
  Logistic() : Layer(1, 2) {}

  void apply(const double* inputs, size_t n_rows, double* outputs) const override {
    logistic_pairs(inputs, n_rows, outputs);
  }
};

class Chain : public Layer {
 public:
  explicit Chain(std::vector<SharedLayer> layers)
      : Layer(layers.front()->n_inputs, layers.back()->n_outputs), layers_(std::move(layers)) {
    for (const auto& layer : layers_) widest_ = std::max(widest_, layer->n_outputs);
  }

  void apply(const double* inputs, size_t n_rows, double* outputs) const override {
    const size_t size = std::min(n_rows, kBlockRows) * widest_;
    Buffer<double> room(2 * size);
    for (size_t first = 0; first < n_rows; first += kBlockRows) {
      const double* from = inputs + first * n_inputs;
      for (size_t i = 0; i < layers_.size(); ++i) {
        const bool is_last = i + 1 == layers_.size();
        double* to = is_last ? outputs + first * n_outputs : room.data() + i % 2 * size;
        layers_[i]->apply(from, std::min(kBlockRows, n_rows - first), to);
        from = to;
      }
    }
  }

 private:
  static constexpr size_t kBlockRows = 32;  // With 128 units, they fill the L1 cache.
  std::vector<SharedLayer> layers_;
  size_t widest_ = 1;
};

class SideBySide : public Layer {
 public:
  SideBySide(std::vector<SharedLayer> layers, size_t inputs, size_t outputs)
      : Layer(inputs, outputs), layers_(std::move(layers)) {}

  void apply(const double* inputs, size_t n_rows, double* outputs) const override {
    for (size_t row = 0; row < n_rows; ++row) {
      for (const auto& layer : layers_) {
        layer->apply(inputs, 1, outputs);
        inputs += layer->n_inputs;
        outputs += layer->n_outputs;
      }
    }
  }

 private:
  std::vector<SharedLayer> layers_;
};

// One row's time goes on reading the matrix, which is half as long in single precision.
bool fits_float(const double* values, size_t n) {
  return std::all_of(values, values + n, [](double value) {
    return std::abs(value) <= FLT_MAX && static_cast<float>(value) == value;
  });
}

}  // namespace

template <class Stored>
SharedLayer make_curves(std::vector<double> intercept, std::vector<int64_t> starts,
                        std::vector<double> knots, std::vector<Stored> heights) {
  require(
      !starts.empty() && starts[0] == 0 && static_cast<size_t>(starts.back()) == knots.size() &&
          std::adjacent_find(starts.begin(), starts.end(), std::greater_equal<>()) == starts.end(),
      "Each curve needs knots.");
  require(
      !intercept.empty() && heights.size() == (knots.size() + starts.size() - 1) * intercept.size(),
      "Each knot needs a height.");
  return std::make_shared<Curves<Stored>>(std::move(intercept), std::move(starts), std::move(knots),
                                          std::move(heights));
}

template SharedLayer make_curves(std::vector<double>, std::vector<int64_t>, std::vector<double>,
                                 std::vector<float>);
template SharedLayer make_curves(std::vector<double>, std::vector<int64_t>, std::vector<double>,
                                 std::vector<double>);

SharedLayer make_dense(const double* matrix, size_t n_inputs, std::vector<double> bias) {
  if (fits_float(matrix, n_inputs * bias.size())) {
    return std::make_shared<Dense<float>>(matrix, n_inputs, std::move(bias));
  }
  return std::make_shared<Dense<double>>(matrix, n_inputs, std::move(bias));
}

SharedLayer make_similarities(const double* matrix, size_t n_inputs, size_t n_landmarks) {
  if (fits_float(matrix, n_inputs * n_landmarks)) {
    return std::make_shared<Similarities<float>>(matrix, n_inputs, n_landmarks);
  }
  return std::make_shared<Similarities<double>>(matrix, n_inputs, n_landmarks);
}

SharedLayer make_gates(size_t n_units, double steepness) {
  return std::make_shared<Gates>(n_units, steepness);
}

SharedLayer make_logistic() { return std::make_shared<Logistic>(); }

SharedLayer make_chain(std::vector<SharedLayer> layers) {
  require(!layers.empty(), "A chain needs a layer.");
  for (size_t i = 0; i < layers.size(); ++i) {
    require(layers[i] && (i == 0 || layers[i]->n_inputs == layers[i - 1]->n_outputs),
            "The layers do not fit together.");
  }
  return std::make_shared<Chain>(std::move(layers));
}

SharedLayer make_side_by_side(std::vector<SharedLayer> layers) {
  size_t n_inputs = 0, n_outputs = 0;
  for (const auto& layer : layers) {
    require(layer != nullptr, "A layer is missing.");
    n_inputs += layer->n_inputs;
    n_outputs += layer->n_outputs;
  }
  return std::make_shared<SideBySide>(std::move(layers), n_inputs, n_outputs);
}

}  // namespace covey
