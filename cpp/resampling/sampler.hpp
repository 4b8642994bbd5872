// Every resampling scheme as one rule: from each stratum choose some units, each a run of rows.
// The draws are part of the model format, because a bag's rows are made again from its seed.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "runtime/random.hpp"

#ifdef _WIN32
#define COVEY_NOINLINE __declspec(noinline)
#else
#define COVEY_NOINLINE __attribute__((noinline))
#endif

namespace covey {

enum class Choice {
  kWithReplacement,
  kWithoutReplacement,
  kInTurn,  // Resample number i is unit number i.
};

template <class Numbers>
bool all_below(const Numbers& numbers, uint64_t bound) {
  return std::all_of(numbers.data(), numbers.data() + numbers.size(),
                     [&](uint32_t number) { return number < bound; });
}

class Sampler {
 public:
  using Numbers = std::vector<uint32_t>;

  // Stratum s holds the next n_units[s] units, of which n_draws[s] are chosen. Unit u covers the
  // positions from begin[u] up to end[u], or just position u if those are empty. Position p holds
  // row order[p], or row p if that is empty.
  Sampler(uint32_t n_rows, Choice choice, Numbers n_units, Numbers n_draws, Numbers begin,
          Numbers end, Numbers order);

  uint32_t n_rows() const { return n_rows_; }

  // Calls step(state, row) for each row of resample number `index` in order, and returns the state.
  // The state travels by value so that it stays in registers, and each draw is used as it is made,
  // so that the generator's multiplications overlap with the step's loads.
  template <class State, class Step>
  State fold(uint64_t seed, uint64_t index, State start, Step step) const {
    const uint32_t* order = order_.empty() ? nullptr : order_.data();
    if (!begin_.empty()) {
      const uint32_t *begin = begin_.data(), *end = end_.data();
      return fold_units(seed, index, start, [=](State& state, size_t unit) {
        for (size_t p = begin[unit], stop = end[unit]; p < stop; ++p)
          step(state, order ? order[p] : p);
      });
    }
    if (!order) return fold_units(seed, index, start, step);
    return fold_units(seed, index, start,
                      [=](State& state, size_t unit) { step(state, order[unit]); });
  }

  // Adds to counts[row] the number of times that resample number `index` holds the row.
  void count(uint64_t seed, uint64_t index, uint32_t* counts) const;

  // Returns the size of that resample, and the sum of values[row] over it.
  std::pair<size_t, double> sum(uint64_t seed, uint64_t index, const double* values) const;

 private:
  // Keeps a member's draw apart from any other stream that is derived from (seed, index).
  static constexpr uint64_t kSalt = 0x636f766579ULL;

  // Reads `word` as a fraction of 1 and multiplies it by `bound`. The whole part is a draw, and
  // the fraction that stays in `word` is good for another.
  static size_t next_digit(uint64_t& word, uint64_t bound) {
#if defined(_WIN32) || !defined(__SIZEOF_INT128__)
    const uint64_t upper = (word >> 32) * bound + ((word & 0xffffffff) * bound >> 32);
    word *= bound;
    return static_cast<size_t>(upper >> 32);
#elif defined(__x86_64__)
    uint64_t digit;  // GCC would pass a 128-bit product through memory.
    asm("mulq %2" : "+a"(word), "=d"(digit) : "r"(bound) : "cc");
    return digit;
#else
    const auto product = static_cast<__uint128_t>(word) * bound;
    word = static_cast<uint64_t>(product);
    return static_cast<size_t>(product >> 64);
#endif
  }

  template <class State, class Step>
  State fold_units(uint64_t seed, uint64_t index, State state, Step step) const {
    if (choice_ == Choice::kInTurn) {
      step(state, index % n_units_[0]);
      return state;
    }
    const uint64_t resample = splitmix(seed ^ kSalt, index);
    size_t first = 0;
    for (size_t s = 0; s < n_units_.size(); first += n_units_[s++]) {
      const uint64_t stream = splitmix(resample, s);
      const uint32_t n_units = n_units_[s], n_draws = n_draws_[s];
      // A word of the stream gives as many draws, from 2 to 4, as leave 8 of its bits unused.
      if (choice_ == Choice::kWithoutReplacement) {
        for (uint32_t unit : shuffled(stream, n_units, n_draws)) step(state, first + unit);
      } else if (n_units <= 1 << 14) {
        state = draw<4>(stream, first, n_units, n_draws, state, step);
      } else if (n_units <= 1 << 18) {
        state = draw<3>(stream, first, n_units, n_draws, state, step);
      } else {
        state = draw<2>(stream, first, n_units, n_draws, state, step);
      }
    }
    return state;
  }

  // Kept out of line: merged into its caller, the loop runs out of registers.
  template <size_t kPerWord, class State, class Step>
  COVEY_NOINLINE static State draw(uint64_t stream, size_t first, uint64_t n_units, size_t n_draws,
                                   const State& start, Step step) {
    State state = start;
    const size_t n_words = n_draws / kPerWord;
    for (size_t i = 0; i < n_words; ++i) {
      uint64_t word = splitmix(stream, i);
      for (size_t k = 0; k < kPerWord; ++k) step(state, first + next_digit(word, n_units));
    }
    uint64_t last = splitmix(stream, n_words);
    for (size_t k = 0; k < n_draws % kPerWord; ++k) step(state, first + next_digit(last, n_units));
    return state;
  }

  // The first n_draws steps of a Fisher-Yates shuffle.
  static Numbers shuffled(uint64_t stream, uint32_t n_units, uint32_t n_draws);

  uint32_t n_rows_;
  Choice choice_;
  Numbers n_units_, n_draws_, begin_, end_, order_;
};

}  // namespace covey
