#include "binning/bundles.hpp"

#include <algorithm>
#include <deque>

namespace covey {
namespace {

// A lane costs a cycle a row and a list's entry about five, so emptier bundles do not pay.
constexpr double kLeastFill = 0.2;
// Columns that exclude each other, such as the levels of a one-hot code, tend to be neighbours.
// Trying only the latest bundles keeps the search linear.
constexpr size_t kOpenBundles = 32;

struct Bundle {
  std::vector<uint32_t> columns;
  std::vector<bool> taken;
  size_t n_entries = 0;
  size_t n_slots = 1;
};

}  // namespace

std::vector<std::vector<uint32_t>> take_bundles(const BinnedTable& table,
                                                std::vector<uint32_t>& sparse) {
  std::vector<std::vector<uint32_t>> bundles;
  std::vector<uint32_t> left;
  std::deque<Bundle> open;
  const auto close_oldest = [&] {
    Bundle& bundle = open.back();
    if (static_cast<double>(bundle.n_entries) >= kLeastFill * static_cast<double>(table.n_rows)) {
      bundles.push_back(std::move(bundle.columns));
    } else {
      left.insert(left.end(), bundle.columns.begin(), bundle.columns.end());
    }
    open.pop_back();
  };
  for (uint32_t column : sparse) {
    const Rows entries = table.columns[column].entries;
    const size_t n_bins = table.binning->n_bins(column);
    if (n_bins >= kNarrowBins) {
      left.push_back(column);
      continue;
    }
    auto home = std::find_if(open.begin(), open.end(), [&](const Bundle& bundle) {
      return bundle.n_slots + n_bins <= kNarrowBins &&
             std::none_of(entries.begin(), entries.end(),
                          [&](Row row) { return bundle.taken[row]; });
    });
    if (home == open.end()) {
      if (open.size() == kOpenBundles) close_oldest();
      open.emplace_front().taken.resize(table.n_rows);
      home = open.begin();
    }
    home->columns.push_back(column);
    home->n_entries += entries.size;
    home->n_slots += n_bins;
    for (Row row : entries) home->taken[row] = true;
  }
  while (!open.empty()) close_oldest();
  std::sort(left.begin(), left.end());
  sparse = std::move(left);
  return bundles;
}

}  // namespace covey
