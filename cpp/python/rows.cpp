// Layers and programs, as Python sees them.
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/vector.h>

#include "python/tables.hpp"
#include "rows/lookups.hpp"
#include "rows/neighbours.hpp"
#include "rows/program.hpp"
#include "runtime/interrupt.hpp"

namespace covey {

using namespace nb::literals;

namespace {

template <class T>
std::vector<T> flat(const Input<T, 2>& matrix) {
  return std::vector<T>(matrix.data(), matrix.data() + matrix.size());
}

Array<double> apply(const Layer& layer, const Input<double, 2>& inputs) {
  require(inputs.shape(1) == layer.n_inputs, "The layer takes another number of inputs.");
  constexpr size_t kBlockRows = 256;
  const size_t n_rows = inputs.shape(0);
  std::vector<double> outputs(n_rows * layer.n_outputs);
  {
    nb::gil_scoped_release unlocked;
    for (size_t row = 0; row < n_rows; row += kBlockRows) {
      if (row > 0) check_interrupt();
      layer.apply(inputs.data() + row * layer.n_inputs, std::min(kBlockRows, n_rows - row),
                  outputs.data() + row * layer.n_outputs);
    }
  }
  return to_numpy(std::move(outputs), {n_rows, layer.n_outputs});
}

template <class Stored>
SharedLayer curves(const Input<double>& intercept, const Input<int64_t>& starts,
                   const Input<double>& knots, const Input<Stored, 2>& heights) {
  return make_curves(to_vector(intercept), to_vector(starts), to_vector(knots), flat(heights));
}

SharedLayer dense(const Input<double, 2>& matrix, const Input<double>& bias) {
  require(matrix.shape(1) == bias.size(), "Each output needs a bias.");
  return make_dense(matrix.data(), matrix.shape(0), to_vector(bias));
}

SharedLayer similarities(const Input<double, 2>& matrix) {
  return make_similarities(matrix.data(), matrix.shape(0), matrix.shape(1));
}

SharedLayer neighbours(const Input<float, 2>& landmarks, const Input<double, 2>& targets,
                       const Input<double>& weights, std::vector<size_t> counts, double softening,
                       double slack) {
  require(landmarks.shape(0) == weights.size() && targets.shape(0) == weights.size(),
          "Each landmark needs its targets and a weight.");
  nb::gil_scoped_release unlocked;
  return make_neighbours(flat(landmarks), flat(targets), to_vector(weights), std::move(counts),
                         softening, slack);
}

SharedLayer trees(std::shared_ptr<const TreeSet> set, const Input<double>& start) {
  return make_trees(std::move(set), to_vector(start));
}

SharedLayer table(const Input<double, 2>& rows) { return make_table(flat(rows), rows.shape(1)); }

SharedLayer key_tables(const std::vector<Input<double>>& levels,
                       const std::vector<Input<int64_t>>& crosses,
                       const std::vector<Input<int64_t>>& keys,
                       const std::vector<Input<float, 2>>& statistics) {
  require(keys.size() == crosses.size() && statistics.size() == crosses.size(),
          "Each cross needs its keys and statistics.");
  std::vector<std::vector<double>> own_levels;
  for (const auto& one : levels) own_levels.push_back(to_vector(one));
  std::vector<KeyTable> tables;
  for (size_t i = 0; i < crosses.size(); ++i) {
    tables.push_back({to_vector(crosses[i]), to_vector(keys[i]), flat(statistics[i])});
  }
  return make_key_tables(std::move(own_levels), std::move(tables));
}

void make_program(Program* self, size_t n_registers, const Input<double>& constants,
                  const Input<uint32_t, 2>& code, std::vector<SharedLayer> layers,
                  const Input<uint32_t>& lists) {
  require(code.shape(1) == 4, "An instruction has four numbers.");
  std::vector<Instruction> instructions;
  for (size_t i = 0; i < code.shape(0); ++i) {
    instructions.push_back({static_cast<Op>(code(i, 0)), code(i, 1), code(i, 2), code(i, 3)});
  }
  new (self) Program(n_registers, to_vector(constants), std::move(instructions), std::move(layers),
                     to_vector(lists));
}

bool run(const Program& program, const Output<double, 2>& registers) {
  require(registers.shape(1) == program.n_registers, "The program has other registers.");
  for (size_t row = 0; row < registers.shape(0); ++row) {
    if (!program.run(registers.data() + row * program.n_registers)) return false;
  }
  return true;
}

}  // namespace

void bind_rows(nb::module_& module) {
  nb::class_<Layer>(module, "Layer")
      .def_ro("n_inputs", &Layer::n_inputs)
      .def_ro("n_outputs", &Layer::n_outputs)
      .def("apply", &apply)
      .def_static("curves", &curves<float>, nb::arg(), nb::arg(), nb::arg(), nb::arg().noconvert())
      .def_static("curves", &curves<double>)
      .def_static("dense", &dense)
      .def_static("similarities", &similarities)
      .def_static("gates", &make_gates)
      .def_static("chain", &make_chain)
      .def_static("side_by_side", &make_side_by_side)
      .def_static("logistic", &make_logistic)
      .def_static("neighbours", &neighbours)
      .def_static("trees", &trees)
      .def_static("table", &table)
      .def_static("key_tables", &key_tables)
      .def_static("calendar", &make_calendar);

  nb::enum_<Op>(module, "Op", nb::is_arithmetic())
      .value("ADD", Op::kAdd)
      .value("SUBTRACT", Op::kSubtract)
      .value("MULTIPLY", Op::kMultiply)
      .value("DIVIDE", Op::kDivide)
      .value("AT_LEAST", Op::kAtLeast)
      .value("AT_MOST", Op::kAtMost)
      .value("OR_ELSE", Op::kOrElse)
      .value("FINITE", Op::kFinite)
      .value("FLOAT32", Op::kFloat32)
      .value("FROM_INT64", Op::kFromInt64)
      .value("REQUIRE", Op::kRequire)
      .value("LAYER", Op::kLayer);

  nb::class_<Program>(module, "Program")
      .def("__init__", &make_program)
      .def("run", &run, "registers"_a.noconvert(), Unlocked());
}

}  // namespace covey
