// The question that a split asks of a row.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace covey {

// The missing bin is 0. Subtracting one wraps it round to the top, which sends it right.
template <class Bin>
bool above(Bin bin, Bin threshold, Bin missing_right) {
  return static_cast<Bin>(bin - missing_right) > static_cast<Bin>(threshold - missing_right);
}

struct Rule {
  uint32_t column = 0;
  // Numeric: bins above it go right. It is 0 only where missing values alone go left.
  uint16_t threshold = 0;
  bool missing_right = false;
  bool categorical = false;
  // Categorical: the ascending bins that go the other way than missing values.
  std::vector<uint16_t> categories;

  bool goes_right(uint16_t bin) const {
    if (!categorical) return above<uint16_t>(bin, threshold, missing_right);
    return missing_right != std::binary_search(categories.begin(), categories.end(), bin);
  }

  // Sends the first `cut` of a node's occupied bins left and the others right. Levels that the
  // node has not seen go with its missing values or, if it has none, to the heavier side.
  void split_categories(const uint16_t* order, size_t n, size_t cut, bool right_is_heavier) {
    const auto missing = static_cast<size_t>(std::find(order, order + n, 0) - order);
    categorical = true;
    threshold = 0;
    missing_right = missing < n ? missing >= cut : right_is_heavier;
    categories.assign(missing_right ? order : order + cut, missing_right ? order + cut : order + n);
    std::sort(categories.begin(), categories.end());
  }

  void split_numbers(uint32_t last_left_bin, bool missing_goes_right) {
    categorical = false;
    threshold = static_cast<uint16_t>(last_left_bin);
    missing_right = missing_goes_right;
    categories.clear();
  }
};

}  // namespace covey
