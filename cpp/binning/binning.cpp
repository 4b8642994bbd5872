#include "binning/binning.hpp"

#include "runtime/require.hpp"

namespace covey {

void Binning::check(const RawTable& raw) const {
  require(raw.n_columns == columns.size(), "The table has another number of columns.");
  if (raw.is_sparse()) {
    require(raw.entry_value.type != ValueType::kInt64, "A sparse table must hold floats.");
  }
  for (size_t column = 0; column < columns.size(); ++column) {
    const bool holds_floats = raw.is_sparse() || raw.columns[column].type != ValueType::kInt64;
    require(holds_floats == (columns[column].kind == ColumnKind::kFloat),
            "A column's values are of another type than its bins.");
  }
}

}  // namespace covey
