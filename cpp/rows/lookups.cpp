#include "rows/lookups.hpp"

#include <cmath>
#include <optional>

#include "rows/leaf_masks.hpp"
#include "rows/search.hpp"
#include "runtime/require.hpp"

namespace covey {
namespace {

class Trees : public Layer {
 public:
  Trees(std::shared_ptr<const TreeSet> trees, std::vector<double> start)
      : Layer(trees->binning->columns.size(), start.size()),
        trees_(std::move(trees)),
        start_(std::move(start)) {
    if (LeafMasks::suits(*trees_)) masks_.emplace(*trees_);
  }

  void apply(const double* inputs, size_t n_rows, double* outputs) const override {
    for (size_t row = 0; row < n_rows; ++row, inputs += n_inputs, outputs += n_outputs) {
      std::copy(start_.begin(), start_.end(), outputs);
      if (masks_) {
        masks_->add_values(inputs, outputs);
      } else {
        trees_->predict(as_table(inputs), outputs, 1);
      }
    }
  }

 private:
  RawTable as_table(const double* row) const {
    RawTable table{1, n_inputs, std::vector<RawColumn>(n_inputs), nullptr, nullptr, {}};
    for (size_t i = 0; i < n_inputs; ++i) {
      const bool is_float = trees_->binning->columns[i].kind == ColumnKind::kFloat;
      table.columns[i] = {reinterpret_cast<const char*>(row + i), 0,
                          is_float ? ValueType::kFloat64 : ValueType::kInt64};
    }
    return table;
  }

  std::shared_ptr<const TreeSet> trees_;
  std::vector<double> start_;
  std::optional<LeafMasks> masks_;
};

class Table : public Layer {
 public:
  Table(std::vector<double> rows, size_t width)
      : Layer(1, width), last_(rows.size() / width - 1), rows_(std::move(rows)) {}

  void apply(const double* inputs, size_t n_rows, double* outputs) const override {
    for (size_t row = 0; row < n_rows; ++row) {
      const uint64_t code = std::min(static_cast<uint64_t>(bits_of(inputs[row])), last_);
      std::copy_n(&rows_[code * n_outputs], n_outputs, outputs + row * n_outputs);
    }
  }

 private:
  uint64_t last_;
  std::vector<double> rows_;
};

// The place of a value among some ascending ones, or their number if it is not there.
template <class T>
size_t find(const std::vector<T>& items, T wanted) {
  const size_t at = count_leading(items.data(), items.size(), [=](T one) { return one < wanted; });
  return at < items.size() && items[at] == wanted ? at : items.size();
}

class KeyTables : public Layer {
 public:
  KeyTables(std::vector<std::vector<double>> levels, std::vector<KeyTable> tables, size_t width)
      : Layer(levels.size(), width), levels_(std::move(levels)), tables_(std::move(tables)) {}

  void apply(const double* inputs, size_t n_rows, double* outputs) const override {
    std::vector<uint64_t> codes(n_inputs);
    for (size_t row = 0; row < n_rows; ++row) {
      for (size_t i = 0; i < n_inputs; ++i, ++inputs) {
        codes[i] = find(levels_[i], *inputs);
        codes[i] += codes[i] == levels_[i].size() && !std::isnan(*inputs);
      }
      for (const KeyTable& table : tables_) {
        uint64_t key = 0;
        for (int64_t i : table.columns) key = key * (levels_[i].size() + 2) + codes[i];
        const size_t n = table.keys.size(), width = table.statistics.size() / n;
        const size_t at = find(table.keys, static_cast<int64_t>(key));
        for (size_t k = 0; k < width; ++k) {
          *outputs++ = at < n ? table.statistics[at * width + k] : 0;
        }
      }
    }
  }

 private:
  std::vector<std::vector<double>> levels_;
  std::vector<KeyTable> tables_;
};

int64_t floor_divide(int64_t a, int64_t b) { return a / b - (a % b < 0); }
int64_t floor_remainder(int64_t a, int64_t b) { return a % b + (a % b < 0 ? b : 0); }

class Calendar : public Layer {
 public:
  explicit Calendar(int64_t ticks_a_second) : Layer(2, 4), ticks_a_second_(ticks_a_second) {}

  void apply(const double* inputs, size_t n_rows, double* outputs) const override {
    const int64_t a_day = kSecondsADay * ticks_a_second_;
    for (size_t row = 0; row < n_rows; ++row, inputs += 2, outputs += 4) {
      const int64_t instant = bits_of(inputs[0]);
      if (instant == kMissing || !(std::abs(inputs[1]) <= kSecondsADay)) {
        std::fill_n(outputs, 4, NAN);
        continue;
      }
      // The time of day is moved, and not the instant, which could overflow.
      const int64_t ticks =
          floor_remainder(instant, a_day) + static_cast<int64_t>(inputs[1]) * ticks_a_second_;
      write_days(floor_divide(instant, a_day) + floor_divide(ticks, a_day), outputs);
      const auto time = static_cast<double>(floor_remainder(ticks, a_day));
      outputs[3] = to_float32(time / static_cast<double>(a_day) * 24);
    }
  }

 private:
  static constexpr int64_t kSecondsADay = 86'400;

  // The calendar repeats every 400 years. Years that start in March end in their leap day.
  static void write_days(int64_t since_1970, double* parts) {
    constexpr int64_t kCycle = 146'097, kMarch2000 = 11'017, kMarchToJanuary = 306;
    const int64_t day = floor_remainder(since_1970 - kMarch2000, kCycle);
    const int64_t year = (day - day / 1460 + day / 36'524 - day / (kCycle - 1)) / 365;
    const int64_t since_march = day - (365 * year + year / 4 - year / 100);
    const int64_t month = (5 * since_march + 2) / 153;  // Five months from March have 153 days.
    const bool is_leap = year % 4 == 0 && (year % 100 != 0 || year == 0);
    parts[0] = static_cast<double>(since_march >= kMarchToJanuary ? since_march - kMarchToJanuary
                                                                  : since_march + 59 + is_leap);
    parts[1] = static_cast<double>(since_march - (153 * month + 2) / 5);
    parts[2] = static_cast<double>(floor_remainder(since_1970 + 3, 7));  // It began on a Thursday.
  }

  int64_t ticks_a_second_;
};

}  // namespace

SharedLayer make_trees(std::shared_ptr<const TreeSet> trees, std::vector<double> start) {
  require(trees && start.size() == trees->n_outputs, "Each output needs a start.");
  return std::make_shared<Trees>(std::move(trees), std::move(start));
}

SharedLayer make_table(std::vector<double> rows, size_t width) {
  require(width > 0 && !rows.empty() && rows.size() % width == 0, "A table needs a row.");
  return std::make_shared<Table>(std::move(rows), width);
}

SharedLayer make_key_tables(std::vector<std::vector<double>> levels, std::vector<KeyTable> tables) {
  for (const auto& own : levels) require(!own.empty(), "A key's column needs a level.");
  size_t width = 0;
  for (const KeyTable& table : tables) {
    require(!table.keys.empty() && table.statistics.size() % table.keys.size() == 0,
            "Each key needs its statistics.");
    for (int64_t column : table.columns) {
      require(static_cast<uint64_t>(column) < levels.size(), "A key's column does not exist.");
    }
    width += table.statistics.size() / table.keys.size();
  }
  return std::make_shared<KeyTables>(std::move(levels), std::move(tables), width);
}

SharedLayer make_calendar(int64_t ticks_a_second) {
  require(ticks_a_second > 0 && ticks_a_second <= 1'000'000'000, "The unit of time is amiss.");
  return std::make_shared<Calendar>(ticks_a_second);
}

}  // namespace covey
