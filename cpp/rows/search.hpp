#pragma once

#include <cstddef>

namespace covey {

// Counts the first of n > 0 items for which `holds` is true; it is false for all the others. There
// is no branch to mispredict, so the loads of successive searches overlap.
template <class T, class Holds>
size_t count_leading(const T* items, size_t n, const Holds& holds) {
  const T* at = items;
  for (; n > 1; n -= n / 2) at += holds(at[n / 2]) ? n / 2 : 0;
  return static_cast<size_t>(at - items) + holds(*at);
}

}  // namespace covey
