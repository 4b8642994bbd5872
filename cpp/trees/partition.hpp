// Sends a node's rows left and right, keeping their order.
#pragma once

#include "binning/table.hpp"
#include "trees/rule.hpp"
#include "trees/tree.hpp"

namespace covey {

// Rearranges `rows` by the rule's column, and returns how many went left. `scratch` has room for n
// rows.
size_t partition(const BinnedTable& table, const BinnedColumn& column, const Rule& rule, Row* rows,
                 size_t n, Row* scratch, Pool& pool);

// Writes each row to `left` or `right`, as its side is 0 or 1, and returns how many went left. Both
// have room for all.
size_t deal_by_sides(Rows rows, const uint8_t* sides, Row* left, Row* right);

// Writes the leaf of each of `rows` to leaves[row].
void route(const BinnedTable& table, const Tree& tree, Rows rows, uint32_t* leaves, Pool& pool);

// A node whose rows lie further apart than this reads tiles: there, one cache line has the bins of
// many columns, and the node's descendants will want them all.
inline bool is_scattered(const BinnedTable& table, size_t n) { return n * 64 < table.n_rows; }

}  // namespace covey
