#include "rows/leaf_masks.hpp"

#include <numeric>

#include "runtime/buffer.hpp"
#include "runtime/cpu.hpp"

namespace covey {

namespace {

constexpr size_t kMostMeanLeaves = 256;
constexpr size_t kMostLeaves = 1024;  // In one tree, which bounds the depth of the recursion.
constexpr size_t kMostEntries = size_t{1} << 23;

std::vector<uint32_t> used_columns(const TreeSet& set) {
  std::vector<bool> is_used(set.binning->columns.size());
  for (const auto& tree : set.trees) {
    for (uint32_t column : tree->columns) is_used[column] = true;
  }
  std::vector<uint32_t> columns;
  for (uint32_t column = 0; column < is_used.size(); ++column) {
    if (is_used[column]) columns.push_back(column);
  }
  return columns;
}

}  // namespace

bool LeafMasks::suits(const TreeSet& set) {
  size_t n_leaves = 0, n_entries = 0;
  for (const auto& tree : set.trees) {
    if (tree->n_leaves() > kMostLeaves || tree->n_outputs != set.trees[0]->n_outputs) return false;
    n_leaves += tree->n_leaves();
    n_entries += tree->n_leaves() * tree->n_outputs + tree->categories.size();
  }
  for (uint32_t column : used_columns(set)) n_entries += set.binning->n_bins(column);
  return n_leaves > 0 && n_leaves <= kMostMeanLeaves * set.trees.size() &&
         n_entries <= kMostEntries;
}

class LeafMasks::Builder {
 public:
  Builder(LeafMasks& made, const TreeSet& set)
      : made_(made), columns_(set.binning->columns.size()) {
    for (uint32_t index : used_columns(set)) {
      const uint32_t n_bins = set.binning->n_bins(index);
      const uint32_t middle = set.binning->is_categorical(index) ? 0 : std::max(1u, n_bins / 2);
      made.columns_.push_back(columns_[index] = {index, n_slots_, middle});
      n_slots_ += n_bins;
    }
    latest_.assign(n_slots_, kNone);
  }

  void add(const Tree& tree) {
    first_word_ = static_cast<uint32_t>(made_.n_words_);
    made_.places_.push_back(
        {first_word_, static_cast<uint32_t>(made_.values_.size() / made_.width_)});
    n_leaves_ = 0;
    visit(tree, {!tree.splits.empty(), 0, 0});
    made_.n_words_ += (n_leaves_ + kLeavesAWord - 1) / kLeavesAWord;
  }

  // Sorts the masks by their slots.
  void finish() {
    std::vector<uint32_t>& starts = made_.slot_starts_;
    starts.assign(n_slots_ + 1, 0);
    for (const Entry& entry : entries_) ++starts[entry.slot + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    std::vector<uint32_t> next = starts;
    made_.masks_.resize(entries_.size());
    for (const Entry& entry : entries_) made_.masks_[next[entry.slot]++] = entry.mask;
  }

 private:
  struct Entry {
    uint32_t slot;
    Mask mask;
  };
  static constexpr uint32_t kNone = UINT32_MAX;

  void visit(const Tree& tree, Child node) {
    if (!node.is_split) {
      const double* value = tree.value(node.leaf);
      made_.values_.insert(made_.values_.end(), value, value + made_.width_);
      ++n_leaves_;
      return;
    }
    const Split split = tree.splits[node.split];
    const Column& column = columns_[split.column()];
    const uint32_t usual =
        split.categorical() ? split.missing_right() : column.middle > split.threshold();
    const uint32_t begin = n_leaves_;
    visit(tree, child_of(split, node.split, usual));
    const auto clear_at = [&](uint32_t bin) { clear(column.first_slot + bin, begin, n_leaves_); };
    if (split.categorical()) {
      const uint32_t* listed = &tree.category_start[node.split];
      for (uint32_t i = listed[0]; i < listed[1]; ++i) clear_at(tree.categories[i]);
    } else {
      // The bin nearest to the middle that takes the other side.
      if (const uint32_t bin = split.threshold() + !usual; bin > 0) clear_at(bin);
      if (split.is_above(0) != usual) clear_at(0);
    }
    visit(tree, child_of(split, node.split, !usual));
  }

  void clear(uint32_t slot, uint32_t begin, uint32_t end) {
    for (uint32_t first = begin - begin % kLeavesAWord; first < end; first += kLeavesAWord) {
      const uint32_t low = std::max(begin, first) - first,
                     high = std::min(end - first, kLeavesAWord);
      const Mask mask{first_word_ + first / kLeavesAWord,
                      static_cast<Word>(~((uint64_t{1} << high) - (uint64_t{1} << low)))};
      // A symmetric tree asks one question all across a level.
      if (latest_[slot] != kNone && entries_[latest_[slot]].mask.word == mask.word) {
        entries_[latest_[slot]].mask.kept &= mask.kept;
      } else {
        latest_[slot] = static_cast<uint32_t>(entries_.size());
        entries_.push_back({slot, mask});
      }
    }
  }

  LeafMasks& made_;
  std::vector<Column> columns_;  // By their index.
  std::vector<Entry> entries_;
  std::vector<uint32_t> latest_;  // The last entry of each slot.
  uint32_t n_slots_ = 0, first_word_ = 0, n_leaves_ = 0;
};

LeafMasks::LeafMasks(const TreeSet& set)
    : binning_(set.binning), n_outputs_(set.n_outputs), width_(set.trees.at(0)->n_outputs) {
  Builder builder(*this, set);
  for (const auto& tree : set.trees) builder.add(*tree);
  builder.finish();
  values_.shrink_to_fit();
}

void LeafMasks::add_values(const double* row, double* __restrict sums) const {
  // The words and a spare one, and then where each column's run of masks begins and ends.
  Buffer<uint32_t> room(n_words_ + 1 + 2 * columns_.size());
  Word* __restrict words = room.data();
  uint32_t* __restrict runs = room.data() + n_words_ + 1;
  std::fill_n(words, n_words_ + 1, ~Word{0});
  for (size_t i = 0; i < columns_.size(); ++i) {
    const Column& column = columns_[i];
    const double value = row[column.index];
    const bool is_float = binning_->columns[column.index].kind == ColumnKind::kFloat;
    const uint32_t bin = binning_->bin(column.index, is_float ? to_key(value) : bits_of(value));
    const bool is_alone = bin == 0 || column.middle == 0;
    const uint32_t* starts = &slot_starts_[column.first_slot];
    runs[2 * i] = starts[is_alone ? bin : std::min(bin, column.middle)];
    runs[2 * i + 1] = starts[(is_alone ? bin : std::max(bin, column.middle)) + 1];
    prefetch(masks_.data() + runs[2 * i]);
  }
  for (size_t i = 0; i < columns_.size(); ++i) {
    const Mask* end = masks_.data() + runs[2 * i + 1];
    for (const Mask* mask = masks_.data() + runs[2 * i]; mask < end; ++mask) {
      words[mask->word] &= mask->kept;
    }
  }

  const auto add_all = [&](const auto& leaf_of) {
    if (width_ > 1) {
      for (size_t tree = 0; tree < places_.size(); ++tree) {
        const double* value = &values_[leaf_of(tree) * width_];
        for (size_t k = 0; k < width_; ++k) sums[k] += value[k];
      }
      return;
    }
    for (size_t k = 0; k < n_outputs_; ++k) {
      double sum = sums[k];
      for (size_t tree = k; tree < places_.size(); tree += n_outputs_)
        sum += values_[leaf_of(tree)];
      sums[k] = sum;
    }
  };
  if (n_words_ == places_.size()) {
    return add_all([&](size_t tree) { return places_[tree].first_leaf + lowest_bit(words[tree]); });
  }
  add_all([&](size_t tree) {
    // Two words at a time. The second may be the next tree's, but then the first has a bit.
    const Word* word = words + places_[tree].first_word;
    size_t leaf = places_[tree].first_leaf;
    for (; load_little_endian(word) == 0; word += 2) leaf += 2 * kLeavesAWord;
    return leaf + lowest_bit(load_little_endian(word));
  });
}

}  // namespace covey
