// Asks each split's question of every row in a block, 32 rows an instruction. For few splits that
// is quicker than following each row.
//
// It works from the leaves up: a split's answer is that of its left or its right subtree. Subtrees
// are finished depth first, so that the answers still to be joined form a short stack.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "runtime/buffer.hpp"
#include "runtime/cpu.hpp"
#include "trees/tree.hpp"

namespace covey {

class Sweep {
 public:
  static constexpr size_t kMostLeaves = 256;  // An answer is a byte.

  // The odd 64 bytes spread the stack over the cache's sets.
  explicit Sweep(size_t n_rows)
      : stride_(n_rows / 64 * 64 + 192), stack_(stride_ * kMostLeaves / 2), listed_(n_rows) {}

  // Returns each row's leaf, if `n_swept` is all the splits. Else it is the split at which the row
  // leaves the first `n_swept`; one that reaches a leaf among those waits at its parent.
  template <class Bin>
  const uint8_t* run(const Tree& tree, const Bin* const* columns, size_t first_row, size_t n_rows,
                     size_t n_swept) {
    if (n_swept == 0) return std::fill_n(stack_.data(), n_rows, 0) - n_rows;
    const auto is_swept = [=](Child child) { return child.is_split && child.split < n_swept; };
    // Backwards, this order has each split after its left subtree and then its right.
    uint32_t order[kMostLeaves], waiting[kMostLeaves + 1] = {0};
    for (size_t i = 0, n_waiting = 1; i < n_swept; ++i) {
      const uint32_t number = order[i] = waiting[--n_waiting];
      for (uint32_t right : {0, 1}) {
        const Child child = child_of(tree.splits[number], number, right);
        waiting[n_waiting] = child.split;
        n_waiting += is_swept(child);
      }
    }
    uint8_t* end = stack_.data();
    for (size_t i = n_swept; i-- > 0;) {
      const uint32_t number = order[i];
      const auto side = [&](uint32_t right) {
        const Child child = child_of(tree.splits[number], number, right);
        const uint32_t stop = child.is_split ? child.split : number;
        return Side{is_swept(child),
                    static_cast<uint8_t>(n_swept == tree.splits.size() ? child.leaf : stop)};
      };
      const Side left = side(0), right = side(1);
      uint8_t* answers = end - (left.is_on_stack + right.is_on_stack) * stride_;
      ask(tree, number, columns[tree.splits[number].column()] + first_row, n_rows,
          [&](const auto& goes_right) { join(left, right, goes_right, n_rows, answers); });
      end = answers + stride_;
    }
    return stack_.data();
  }

 private:
  struct Side {
    bool is_on_stack;
    uint8_t answer;  // Of all rows, if it is not.
  };

  // Calls use(goes_right), which is a function of a row.
  template <class Bin, class Use>
  void ask(const Tree& tree, uint32_t number, const Bin* bins, size_t n, const Use& use) {
    const Split split = tree.splits[number];
    if (!split.categorical()) {
      // As `above`, but in signed numbers, which compare in one instruction.
      using Signed = std::make_signed_t<Bin>;
      const auto shift = static_cast<Bin>((1 << (8 * sizeof(Bin) - 1)) - split.missing_right());
      const auto limit = static_cast<Signed>(split.threshold() + shift);
      return use([=](size_t row) { return static_cast<Signed>(bins[row] + shift) > limit; });
    }
    uint8_t* __restrict listed = listed_.data();
    std::fill_n(listed, n, 0);
    for (size_t i = tree.category_start[number]; i < tree.category_start[number + 1]; ++i) {
      const auto level = static_cast<Bin>(tree.categories[i]);
      for (size_t row = 0; row < n; ++row) listed[row] |= bins[row] == level;
    }
    use([listed, missing_right = static_cast<uint8_t>(split.missing_right())](size_t row) {
      return listed[row] != missing_right;
    });
  }

  // Replaces the sides' answers, where they are on the stack, by the split's.
  template <class GoesRight>
  void join(Side left, Side right, GoesRight goes_right, size_t n, uint8_t* answers) const {
    const auto choose = [=](auto on_left, auto on_right) {
      COVEY_INDEPENDENT
      for (size_t row = 0; row < n; ++row) {
        const uint8_t a = on_left(row), b = on_right(row);
        answers[row] = goes_right(row) ? b : a;
      }
    };
    const auto always = [](uint8_t answer) { return [answer](size_t) { return answer; }; };
    const auto from = [](const uint8_t* each) { return [each](size_t row) { return each[row]; }; };
    if (left.is_on_stack && right.is_on_stack)
      return choose(from(answers), from(answers + stride_));
    if (left.is_on_stack) return choose(from(answers), always(right.answer));
    if (right.is_on_stack) return choose(always(left.answer), from(answers));
    choose(always(left.answer), always(right.answer));
  }

  size_t stride_;
  Buffer<uint8_t> stack_, listed_;
};

}  // namespace covey
