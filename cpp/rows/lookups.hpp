// Layers that look a row up: in trees, in tables, and in the calendar.
//
// A category's code, a date and a large integer come as the bits of an int64 in a double's place.
#pragma once

#include "rows/layers.hpp"
#include "trees/tree_set.hpp"

namespace covey {

// The trees' values, added to `start`.
SharedLayer make_trees(std::shared_ptr<const TreeSet> trees, std::vector<double> start);

// The row of a table that a code numbers. Any other code gives the last row.
SharedLayer make_table(std::vector<double> rows, size_t width);

struct KeyTable {
  std::vector<int64_t> columns;  // Their codes are the digits of a key, the first the highest.
  std::vector<int64_t> keys;     // Ascending.
  std::vector<float> statistics;
};

// Each table's statistics for the row's key, or zeros. A value's code is its place in its column's
// ascending `levels`; a missing one's is their number, and any other's is one more.
SharedLayer make_key_tables(std::vector<std::vector<double>> levels, std::vector<KeyTable> tables);

// From an instant and the seconds by which its zone is ahead: the day of the year, of the month and
// of the week, each from 0, and the hour.
SharedLayer make_calendar(int64_t ticks_a_second);

}  // namespace covey
