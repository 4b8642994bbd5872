#include "trees/tree.hpp"

#include "runtime/require.hpp"

namespace covey {

void Tree::add_split(const Rule& rule, bool left_splits, bool right_splits) {
  require(n_leaves() < kMaxLeaves, "A tree has at most 16,777,216 leaves: raise min_samples_leaf.");
  uint64_t threshold = rule.threshold, splits_before = 1;
  if (!splits.empty()) {
    const Child last = child_of(splits.back(), 0, 1);
    splits_before = last.split + last.is_split;
  }
  if (rule.categorical) {
    if (category_start.empty()) category_start.assign(splits.size() + 1, 0);
    categories.insert(categories.end(), rule.categories.begin(), rule.categories.end());
    threshold = 0;
    for (uint16_t bin : rule.categories) threshold |= bin < 16 ? 1u << bin : 0;
  }
  if (!category_start.empty()) category_start.push_back(static_cast<uint32_t>(categories.size()));
  const uint64_t flags =
      rule.missing_right | rule.categorical << 1 | left_splits << 2 | right_splits << 3;
  splits.push_back({threshold | flags << 16 | splits_before << 20 | uint64_t{rule.column} << 44});
}

Rule Tree::rule(size_t number) const {
  const Split split = splits[number];
  Rule rule;
  rule.column = split.column();
  rule.missing_right = split.missing_right();
  rule.categorical = split.categorical();
  if (rule.categorical) {
    rule.categories.assign(categories.begin() + category_start[number],
                           categories.begin() + category_start[number + 1]);
  } else {
    rule.threshold = static_cast<uint16_t>(split.threshold());
  }
  return rule;
}

size_t Tree::depth() const {
  size_t depth = 0;
  // The splits before a level's first children are those of that level and all above it.
  for (size_t first = 0; first < splits.size(); first = splits[first].splits_before()) ++depth;
  return depth;
}

size_t Tree::n_bytes() const {
  const auto bytes = [](const auto&... arrays) {
    return (... + (arrays.capacity() * sizeof arrays[0]));
  };
  return sizeof(Tree) +
         bytes(splits, category_start, categories, values, value_rows, covers, columns, gains);
}

}  // namespace covey
