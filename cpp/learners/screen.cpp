#include "learners/screen.hpp"

#include <algorithm>
#include <cstdint>

#include "runtime/cpu.hpp"

namespace covey {

void sum_by_bin(const float* values, const float* edges, const double* terms, size_t n_rows,
                size_t n_terms, double* sums) {
  static constexpr size_t kBlockRows = 256;
  vectorized([=] {
    uint32_t bins[kBlockRows];
    for (size_t first = 0; first < n_rows; first += kBlockRows) {
      const size_t n = std::min(kBlockRows, n_rows - first);
      for (size_t i = 0; i < n; ++i) {
        uint32_t bin = 0;
        for (size_t edge = 0; edge + 1 < kScreenBins; ++edge)
          bin += values[first + i] > edges[edge];
        bins[i] = bin;
      }
      // Two terms at a time, which is all that most targets have.
      for (size_t k = 0; k < n_terms; k += 2) {
        const double* own = terms + first * n_terms + k;
        const bool is_pair = k + 1 < n_terms;
        for (size_t i = 0; i < n; ++i, own += n_terms) {
          double* cell = sums + bins[i] * n_terms + k;
          cell[0] += own[0];
          if (is_pair) cell[1] += own[1];
        }
      }
    }
  });
}

}  // namespace covey
