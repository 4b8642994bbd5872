#include "rows/program.hpp"

#include <algorithm>
#include <cmath>

#include "binning/raw_table.hpp"
#include "runtime/require.hpp"

namespace covey {

Program::Program(size_t registers, std::vector<double> constants,
                 std::vector<Instruction> instructions, std::vector<SharedLayer> layers,
                 std::vector<uint32_t> lists)
    : n_registers(registers),
      constants_(std::move(constants)),
      instructions_(std::move(instructions)),
      layers_(std::move(layers)),
      lists_(std::move(lists)) {
  const char* message = "An instruction of the program is out of range.";
  require(constants_.size() <= n_registers, message);
  for (uint32_t listed : lists_) require(listed < n_registers, message);
  for (const auto& [op, target, first, second] : instructions_) {
    if (op != Op::kLayer) {
      require(op < Op::kLayer && std::max({target, first, second}) < n_registers, message);
      continue;
    }
    require(first < layers_.size() && layers_[first], message);
    const Layer& layer = *layers_[first];
    require(second + layer.n_inputs <= lists_.size() && target + layer.n_outputs <= n_registers,
            message);
    most_inputs_ = std::max(most_inputs_, layer.n_inputs);
  }
}

bool Program::run(double* registers) const {
  std::copy_backward(constants_.begin(), constants_.end(), registers + n_registers);
  std::vector<double> inputs(most_inputs_);
  for (const auto& [op, target, first, second] : instructions_) {
    if (op == Op::kLayer) {
      const Layer& layer = *layers_[first];
      for (size_t i = 0; i < layer.n_inputs; ++i) inputs[i] = registers[lists_[second + i]];
      layer.apply(inputs.data(), 1, registers + target);
      continue;
    }
    const double a = registers[first], b = registers[second];
    double result = a;
    // clang-format off
    switch (op) {
      case Op::kAdd: result = a + b; break;
      case Op::kSubtract: result = a - b; break;
      case Op::kMultiply: result = a * b; break;
      case Op::kDivide: result = a / b; break;
      case Op::kAtLeast: result = a < b ? b : a; break;
      case Op::kAtMost: result = a > b ? b : a; break;
      case Op::kOrElse: result = std::isnan(a) ? b : a; break;
      case Op::kFinite: result = std::isfinite(a) ? a + 0.0 : NAN; break;
      case Op::kFloat32: result = to_float32(a); break;
      case Op::kFromInt64:
        result = bits_of(a) == kMissing ? NAN : static_cast<double>(bits_of(a));
        break;
      default:
        if (!(std::isfinite(a) && a >= b)) return false;
    }
    // clang-format on
    registers[target] = result;
  }
  return true;
}

}  // namespace covey
