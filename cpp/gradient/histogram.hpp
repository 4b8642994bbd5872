// A node's sums for each bin of each column, and the loop that fills them.
#pragma once

#include <cstdint>

#include "gradient/words.hpp"

namespace covey {

// One column's histogram. Entry b holds the sums of bins 0 to b, which is the left side of a cut.
struct Cumulative {
  double* gradient;
  double* hessian;
  uint32_t* count;
  size_t size;

  Sums operator[](size_t bin) const { return {gradient[bin], hessian[bin], count[bin]}; }
  Sums in_bin(size_t bin) const { return bin == 0 ? (*this)[0] : (*this)[bin] - (*this)[bin - 1]; }
  void set(size_t bin, const Sums& sums) const {
    gradient[bin] = sums.gradient, hessian[bin] = sums.hessian, count[bin] = sums.count;
  }

  template <int kSign>
  void add(const Cumulative& other) const {
    for (size_t bin = 0; bin < size; ++bin) gradient[bin] += kSign * other.gradient[bin];
    for (size_t bin = 0; bin < size; ++bin) hessian[bin] += kSign * other.hessian[bin];
    for (size_t bin = 0, n = size; bin < n; ++bin) count[bin] += kSign * other.count[bin];
  }

  // Moves a column's packed slots here, and leaves them zero.
  template <bool kAdd>
  void take(Word* __restrict slots) const {
    const size_t n = size;
    Word running = 0;
    for (size_t bin = 0; bin < n; ++bin) slots[bin] = running += slots[bin];
    double* __restrict gradients = gradient;
    double* __restrict hessians = hessian;
    uint32_t* __restrict counts = count;
    for (size_t bin = 0; bin < n; ++bin) {
      const Word word = slots[bin];
      gradients[bin] = kAdd ? gradients[bin] + gradient_of(word) : gradient_of(word);
      hessians[bin] = kAdd ? hessians[bin] + hessian_of(word) : hessian_of(word);
      counts[bin] = (kAdd ? counts[bin] : 0) + count_of(word);
      slots[bin] = 0;
    }
  }

  // A sparse column's zeros are never visited: they are the node's total less the entries.
  void add_zeros(size_t zero_bin, const Sums& total) const {
    const Sums zeros = total - (*this)[size - 1];
    for (size_t bin = zero_bin; bin < size; ++bin) set(bin, (*this)[bin] + zeros);
  }
};

class Histogram {
 public:
  static constexpr size_t kBytesPerBin = 2 * sizeof(double) + sizeof(uint32_t);

  explicit Histogram(size_t n_bins) : gradient_(n_bins), hessian_(n_bins), count_(n_bins) {}
  Cumulative part(size_t first_bin, size_t n_bins) {
    return {&gradient_[first_bin], &hessian_[first_bin], &count_[first_bin], n_bins};
  }

 private:
  Buffer<double> gradient_, hessian_;
  Buffer<uint32_t> count_;
};

// Adds each row's word to its slot in every lane of the tile.
void add_rows(const Tile& tile, Rows rows, const Word* words, Word* slots);

}  // namespace covey
