// Every resampling scheme as one rule: from each stratum choose some units, each a run of rows.
// The draws are part of the model format, because a bag's rows are made again from its seed.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "runtime/random.hpp"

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

  // Calls take(rows, n) on consecutive pieces of resample number `index`.
  template <class Take>
  void visit(uint64_t seed, uint64_t index, const Take& take) const {
    uint32_t rows[kPiece];
    size_t filled = 0;
    const auto flush = [&] {
      if (!order_.empty()) {
        for (size_t i = 0; i < filled; ++i) rows[i] = order_[rows[i]];
      }
      take(static_cast<const uint32_t*>(rows), filled);
      filled = 0;
    };
    const auto append_run = [&](uint32_t position, uint32_t end) {
      while (position < end) {
        const auto n = static_cast<uint32_t>(std::min<size_t>(end - position, kPiece - filled));
        std::iota(rows + filled, rows + filled + n, position);
        position += n;
        if ((filled += n) == kPiece) flush();
      }
    };
    choose_units(seed, index, [&](const uint32_t* units, size_t n) {
      if (!begin_.empty()) {
        for (size_t i = 0; i < n; ++i) append_run(begin_[units[i]], end_[units[i]]);
      } else if (order_.empty()) {
        take(units, n);
      } else {
        for (size_t i = 0; i < n; ++i) rows[i] = order_[units[i]];
        take(static_cast<const uint32_t*>(rows), n);
      }
    });
    if (filled > 0) flush();
  }

  // Adds to counts[row] the number of times that resample number `index` holds the row.
  template <class Count>
  void count(uint64_t seed, uint64_t index, Count* counts) const {
    visit(seed, index, [&](const uint32_t* rows, size_t n) {
      for (size_t i = 0; i < n; ++i) ++counts[rows[i]];
    });
  }

 private:
  static constexpr size_t kPiece = 768;  // A whole number of words at 2, 3 or 4 draws a word.
  // Keeps a member's draw apart from any other stream that is derived from (seed, index).
  static constexpr uint64_t kSalt = 0x636f766579ULL;

  // Reads `word` as a fraction of 1 and multiplies it by `bound`. The whole part is a draw, and
  // the fraction that stays in `word` is good for another.
  static uint32_t next_digit(uint64_t& word, uint64_t bound) {
#ifdef __SIZEOF_INT128__
    const auto product = static_cast<__uint128_t>(word) * bound;
    word = static_cast<uint64_t>(product);
    return static_cast<uint32_t>(product >> 64);
#else
    const uint64_t upper = (word >> 32) * bound + ((word & 0xffffffff) * bound >> 32);
    word *= bound;
    return static_cast<uint32_t>(upper >> 32);
#endif
  }

  template <class Take>
  void choose_units(uint64_t seed, uint64_t index, const Take& take) const {
    if (choice_ == Choice::kInTurn) {
      const auto unit = static_cast<uint32_t>(index % n_units_[0]);
      return take(&unit, 1);
    }
    const uint64_t resample = splitmix(seed ^ kSalt, index);
    uint32_t first = 0;
    for (size_t s = 0; s < n_units_.size(); first += n_units_[s++]) {
      const uint64_t stream = splitmix(resample, s);
      if (choice_ == Choice::kWithReplacement) {
        draw(stream, first, n_units_[s], n_draws_[s], take);
      } else {
        shuffle(stream, first, n_units_[s], n_draws_[s], take);
      }
    }
  }

  template <size_t kPerWord>
  static void fill(uint64_t stream, size_t done, size_t n, uint32_t n_units, uint32_t* units) {
    for (size_t i = 0, next = done / kPerWord; i < n; i += kPerWord) {
      uint64_t word = splitmix(stream, next++);
      for (size_t k = 0; k < kPerWord; ++k) units[i + k] = next_digit(word, n_units);
    }
  }

  // A word of the stream gives as many draws, from 2 to 4, as leave 8 of its bits unused.
  template <class Take>
  static void draw(uint64_t stream, uint32_t first, uint32_t n_units, size_t n_draws,
                   const Take& take) {
    uint32_t units[kPiece];
    for (size_t done = 0; done < n_draws; done += kPiece) {
      const size_t n = std::min(kPiece, n_draws - done);
      if (n_units <= 1 << 14) {
        fill<4>(stream, done, n, n_units, units);
      } else if (n_units <= 1 << 18) {
        fill<3>(stream, done, n, n_units, units);
      } else {
        fill<2>(stream, done, n, n_units, units);
      }
      if (first > 0) {
        for (size_t i = 0; i < n; ++i) units[i] += first;
      }
      take(static_cast<const uint32_t*>(units), n);
    }
  }

  // The first n_draws steps of a Fisher-Yates shuffle.
  template <class Take>
  static void shuffle(uint64_t stream, uint32_t first, uint32_t n_units, uint32_t n_draws,
                      const Take& take) {
    Numbers units(n_units);
    std::iota(units.begin(), units.end(), first);
    Random random(stream);
    for (uint32_t i = 0; i < n_draws; ++i) {
      std::swap(units[i], units[i + random.below(n_units - i)]);
    }
    for (size_t done = 0; done < n_draws; done += kPiece) {
      take(static_cast<const uint32_t*>(units.data() + done), std::min(kPiece, n_draws - done));
    }
  }

  uint32_t n_rows_;
  Choice choice_;
  Numbers n_units_, n_draws_, begin_, end_, order_;
};

}  // namespace covey
