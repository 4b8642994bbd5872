// A flat list of instructions that work on one row's registers.
#pragma once

#include "rows/layers.hpp"

namespace covey {

// Each rounds once, as NumPy's does.
enum class Op : uint32_t {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kAtLeast,    // The first, raised to the second. NaN stays.
  kAtMost,     // The first, lowered to the second.
  kOrElse,     // The first, or the second in place of NaN.
  kFinite,     // NaN in place of infinity, and 0 in place of -0.
  kFloat32,    // Rounded to single precision.
  kFromInt64,  // The number that the bits stand for; NaN for the least.
  kRequire,    // The first. The run fails unless it is finite and at least the second.
  kLayer,      // Layer number `first`, on the registers listed from `second` on.
};

struct Instruction {
  Op op;
  uint32_t target, first, second;
};

// It keeps no state, so any number of threads may run it, each on its own registers.
class Program {
 public:
  // The `constants` are put in the last registers. Every index is checked here.
  Program(size_t registers, std::vector<double> constants, std::vector<Instruction> instructions,
          std::vector<SharedLayer> layers, std::vector<uint32_t> lists);

  // Returns false if a requirement fails.
  bool run(double* registers) const;

  const size_t n_registers;

 private:
  std::vector<double> constants_;
  std::vector<Instruction> instructions_;
  std::vector<SharedLayer> layers_;
  std::vector<uint32_t> lists_;
  size_t most_inputs_ = 0;
};

}  // namespace covey
