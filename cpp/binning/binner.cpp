#include "binning/binner.hpp"

#include <cmath>
#include <numeric>

#include "runtime/cpu.hpp"

namespace covey {
namespace {

constexpr size_t kCellsABin = 4;  // A normal column then has at most one edge in a cell.
constexpr size_t kLeastBins = 5;
constexpr size_t kLeastRows = 1024, kLeastRowsABin = 16;
constexpr size_t kBatch = 256;

template <class Float>
void read_as(const RawColumn& column, size_t begin, size_t n, double* __restrict values) {
  const char* at = column.data + static_cast<ptrdiff_t>(begin) * column.stride;
  for (size_t i = 0; i < n; ++i) {
    Float value;
    std::memcpy(&value, at + static_cast<ptrdiff_t>(i) * column.stride, sizeof value);
    values[i] = value;
  }
}

}  // namespace

Binner::Guide::Guide(const Key* first_edge, size_t n_edges)
    : last_cell(static_cast<double>(kCellsABin * n_edges + 2)),
      first_bins(kCellsABin * n_edges + 4) {
  for (size_t i = 0; i < n_edges; ++i) edges.push_back(to_double(first_edge[i]));
  const double cells_a_unit = (last_cell - 2) / (edges.back() - edges[1]);
  if (std::isnormal(cells_a_unit)) low = edges[1], scale = cells_a_unit;

  // The first edge, which parts missing values from the others, counts as being in cell 0.
  std::vector<uint32_t> counts(first_bins.size());
  for (size_t i = 0; i < n_edges; ++i) ++counts[i == 0 ? 0 : cell_of(edges[i])];
  std::exclusive_scan(counts.begin(), counts.end(), counts.begin(), 0u);
  size_t most = 1;
  for (size_t cell = 0; cell + 1 < counts.size(); ++cell) {
    first_bins[cell] = static_cast<uint16_t>(counts[cell]);
    most = std::max<size_t>(most, counts[cell + 1] - counts[cell]);
  }
  for (first_step = 1; 2 * first_step <= most;) first_step *= 2;
  edges.resize(n_edges + 2 * first_step, INFINITY);
}

Binner::Binner(const Binning& binning, const RawTable& raw, const std::vector<uint32_t>& columns)
    : binning_(binning), raw_(raw), columns_(columns) {
  if (raw.is_sparse() || raw.n_rows < kLeastRows) return;
  guides_.resize(columns.size());
  for (size_t place = 0; place < columns.size(); ++place) {
    const auto [kind, n_bins, first_edge] = binning.columns[columns[place]];
    if (kind != ColumnKind::kFloat || n_bins < kLeastBins || raw.n_rows < kLeastRowsABin * n_bins)
      continue;
    guides_[place] = Guide(&binning.edges[first_edge], n_bins - 1);
  }
}

template <class Bin>
void Binner::write(size_t place, size_t begin, size_t end, Bin* bins) const {
  if (guides_.empty() || guides_[place].edges.empty()) {
    return binning_.bin_rows(raw_, columns_[place], begin, end, bins);
  }
  const RawColumn column = raw_.columns[columns_[place]];
  for (; begin < end; begin += kBatch, bins += kBatch) {
    const size_t n = std::min(kBatch, end - begin);
    vectorized([&] {
      double values[kBatch];
      column.type == ValueType::kFloat32 ? read_as<float>(column, begin, n, values)
                                         : read_as<double>(column, begin, n, values);
      write_batch(guides_[place], values, n, bins);
    });
  }
}
template void Binner::write(size_t, size_t, size_t, uint8_t*) const;
template void Binner::write(size_t, size_t, size_t, uint16_t*) const;

// Each step is a loop of its own, so that the rows' loads overlap.
template <class Bin>
void Binner::write_batch(const Guide& guide, const double* values, size_t n, Bin* __restrict bins) {
  const double* edges = guide.edges.data();
  const uint16_t* first_bins = guide.first_bins.data();
  int32_t found[kBatch];
  for (size_t i = 0; i < n; ++i) found[i] = guide.cell_of(values[i]);
  for (size_t i = 0; i < n; ++i) found[i] = first_bins[found[i]];
  for (auto step = static_cast<int32_t>(guide.first_step); step > 0; step /= 2) {
    for (size_t i = 0; i < n; ++i)
      found[i] += step & -int32_t{edges[found[i] + step - 1] < values[i]};
  }
  for (size_t i = 0; i < n; ++i) bins[i] = static_cast<Bin>(found[i]);
}

}  // namespace covey
