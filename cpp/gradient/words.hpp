// A row's gradient, hessian and count as fixed-point integers in one 64-bit word.
//
// A histogram update is then one addition, and sums are exact in any order, so threads cannot
// change the model. Each lane has room for the sum of kRowsPerFlush rows, after which the sums move
// to doubles: the precision does not depend on the number of rows.
//
//   | gradient: 27 bits, signed | hessian: 24 bits | count: 13 bits |
#pragma once

#include <algorithm>
#include <cfloat>
#include <cstdint>

#include "binning/table.hpp"
#include "runtime/bits.hpp"
#include "runtime/shard.hpp"

namespace covey {

using Word = uint64_t;

constexpr int kHessianShift = 13, kGradientShift = 37;
constexpr size_t kRowsPerFlush = (1 << kHessianShift) - 1;
constexpr double kGradientSteps = 8190, kHessianSteps = 2046;  // One spare, for rounding up.
constexpr double kHessianGrain = 0x1p-13;  // Every sum of hessians is a multiple of this.

inline uint32_t count_of(Word word) { return static_cast<uint32_t>(word & kRowsPerFlush); }

// The count is read as the hessian's fraction, so that rows too light for one step still weigh
// something. Both lanes are placed in a double's mantissa, which unlike a conversion vectorises.
inline double hessian_of(Word word) {
  constexpr double kOffset = 0x1p39;  // Its last place is worth 2^-13.
  const auto lanes = static_cast<int64_t>(word % (Word{1} << kGradientShift));
  return from_bits(bits_of(kOffset) | lanes) - kOffset;
}
inline double gradient_of(Word word) {
  constexpr double kOffset = 0x1p52;
  constexpr int64_t kSignBit = int64_t{1} << (63 - kGradientShift);
  const auto lane = static_cast<int64_t>(word >> kGradientShift);
  return from_bits((bits_of(kOffset) | kSignBit) ^ lane) - (kOffset + kSignBit);
}

// In the steps of a Scale, and exact.
struct Sums {
  double gradient = 0, hessian = 0;
  uint32_t count = 0;

  Sums operator-(const Sums& other) const {
    return {gradient - other.gradient, hessian - other.hessian, count - other.count};
  }
  Sums operator+(const Sums& other) const {
    return {gradient + other.gradient, hessian + other.hessian, count + other.count};
  }
};

inline Sums sums_of(Word word) { return {gradient_of(word), hessian_of(word), count_of(word)}; }

// For the sums of at most kRowsPerFlush rows.
inline Word word_of(const Sums& sums) {
  return (static_cast<Word>(bits_of(sums.gradient + 0x1.8p52)) << kGradientShift) +
         static_cast<Word>(bits_of(sums.hessian + 0x1p39) - bits_of(0x1p39));
}

// Sums travel between shards as three integers.
constexpr size_t kIntegersASum = 3;

inline void to_integers(const Sums& sums, int64_t* to) {
  to[0] = static_cast<int64_t>(sums.gradient);
  to[1] = static_cast<int64_t>(sums.hessian / kHessianGrain);
  to[2] = sums.count;
}
inline Sums from_integers(const int64_t* from) {
  return {static_cast<double>(from[0]), static_cast<double>(from[1]) * kHessianGrain,
          static_cast<uint32_t>(from[2])};
}

struct Derivatives {
  const double* gradients;
  const double* hessians;
};

// What one step of each lane stands for. The gradient lane holds gradient - centre * hessian.
struct Scale {
  double gradient_step = 0, hessian_step = 0, centre = 0;

  double value_step() const { return gradient_step / hessian_step; }
  double gain_step() const { return gradient_step * value_step(); }
};

constexpr const char* kDiverged =
    "Boosting diverged: a gradient or hessian is not finite. Lower learning_rate, or raise "
    "l2_regularization.";

// The sizes of the largest derivatives, where gradients are taken less centre * hessian.
struct Largest {
  double gradient = 0, hessian = 0, centre = 0;

  // The finest scale that holds them.
  Scale scale() const {
    return {std::max(gradient / kGradientSteps, DBL_MIN),
            std::max(hessian / kHessianSteps, DBL_MIN), centre};
  }
};

// In all shards. Throws if a derivative is not finite.
Largest find_largest(Derivatives derivatives, Rows rows, double centre, const Shard& shard,
                     Pool& pool);

struct Quantized {
  Sums total;
  double squares = 0;       // Of the gradient lane.
  uint32_t n_weighing = 0;  // The rows whose hessian lane is not 0.
};

// Writes words[row] for each row, and returns the sums of all shards. Rounding is dithered, so that
// values below a step still count.
Quantized quantize(Derivatives derivatives, Rows rows, const Scale& scale, uint32_t dither,
                   Word* words, const Shard& shard, Pool& pool);

}  // namespace covey
