// The sums behind the hashes of data/fingerprint.py, which every fit takes of its table.
#include <cstring>

#include "python/arrays.hpp"
#include "runtime/cpu.hpp"
#include "runtime/interrupt.hpp"
#include "runtime/require.hpp"

namespace covey {
namespace {

uint32_t plain_bits(float value) {
  value += 0.0f;  // Turns -0 into +0.
  uint32_t bits;
  std::memcpy(&bits, &value, sizeof bits);
  return value == value ? bits : 0x7fc00000;  // One NaN stands for all.
}

// For each row, the sum of its values' float32 bits times their columns' factors.
template <class T>
Array<uint64_t> row_sums(const nb::ndarray<const T, nb::ndim<2>, nb::device::cpu>& matrix,
                         const Input<uint64_t>& factors) {
  const size_t n_columns = matrix.shape(1);
  require(factors.size() == n_columns, "Each column needs a factor.");
  std::vector<uint64_t> sums(matrix.shape(0));
  vectorized([&, values = matrix.view(), factor = factors.data()] {
    for (size_t row = 0; row < sums.size(); ++row) {
      if (row % 4096 == 0) check_interrupt();
      uint64_t sum = 0;
      for (size_t column = 0; column < n_columns; ++column) {
        sum += plain_bits(static_cast<float>(values(row, column))) * factor[column];
      }
      sums[row] = sum;
    }
  });
  return to_numpy(std::move(sums));
}

}  // namespace

void bind_fingerprint(nb::module_& module) {
  module.def("row_sums", &row_sums<double>);
  module.def("row_sums", &row_sums<float>);
}

}  // namespace covey
