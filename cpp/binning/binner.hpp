// Bins many rows of a dense table, in fewer steps than a bisection of each column's edges.
//
// A column's range is cut into equal cells. Arithmetic finds a value's cell, and a table tells how
// many edges lie in the cells below. Only the few edges of its own cell are then compared.
#pragma once

#include <vector>

#include "binning/binning.hpp"

namespace covey {

class Binner {
 public:
  // For some `columns` of a table.
  Binner(const Binning& binning, const RawTable& raw, const std::vector<uint32_t>& columns);

  // Writes the bins of rows [begin, end) of columns[place].
  template <class Bin>
  void write(size_t place, size_t begin, size_t end, Bin* bins) const;

 private:
  struct Guide {
    Guide() = default;
    Guide(const Key* first_edge, size_t n_edges);

    // It never falls as the value rises. Cell 0 is for missing values alone.
    int32_t cell_of(double value) const {
      const double place = std::min(std::max((value - low) * scale + 2, 1.0), last_cell);
      return static_cast<int32_t>(value == value ? place : 0);
    }

    double low = 0, scale = 1, last_cell = 1;
    std::vector<double> edges;         // As in a Binning, and then infinities.
    std::vector<uint16_t> first_bins;  // Of each cell.
    size_t first_step = 0;             // Of a bisection that covers any cell.
  };

  template <class Bin>
  static void write_batch(const Guide& guide, const double* values, size_t n, Bin* __restrict bins);

  const Binning& binning_;
  const RawTable& raw_;
  const std::vector<uint32_t>& columns_;
  std::vector<Guide> guides_;  // With no edges where one would not pay.
};

}  // namespace covey
