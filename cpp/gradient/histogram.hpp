// A node's sums for each bin of each column, and the loop that fills them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "gradient/words.hpp"
#include "runtime/cpu.hpp"

namespace covey {

// One column's histogram. Entry b holds the sums of bins 0 to b, which is the left side of a cut.
//
// Most nodes have so few rows that their sums still fit a word. Those stay packed, in 8 bytes a
// bin and not 20, since the time of a search goes mostly into moving histograms through the cache.
struct Cumulative {
  Word* packed;  // If null, the next three hold the sums.
  double* gradient;
  double* hessian;
  uint32_t* count;
  size_t size;

  // Returns loop(at), where at(bin) gives an entry's sums without asking how they are stored.
  template <class Loop>
  auto read(const Loop& loop) const {
    if (packed != nullptr)
      return loop([words = packed](size_t bin) { return sums_of(words[bin]); });
    return loop(
        [g = gradient, h = hessian, n = count](size_t b) { return Sums{g[b], h[b], n[b]}; });
  }
  Sums operator[](size_t bin) const {
    return read([bin](auto at) { return at(bin); });
  }
  Sums in_bin(size_t bin) const { return bin == 0 ? (*this)[0] : (*this)[bin] - (*this)[bin - 1]; }

  // For each of two floors, the number of cuts whose left side has fewer rows, and less hessian.
  struct Below {
    size_t fewer[2], less[2];
  };
  Below cuts_below(const Sums& low, const Sums& high) const {
    if (packed == nullptr) {
      return bisect([&](size_t bin, size_t k) { return count[bin] < (k ? high : low).count; },
                    [&](size_t bin, size_t k) { return hessian[bin] < (k ? high : low).hessian; });
    }
    const auto lanes_of = [](const Sums& floor) {
      return word_of({0, std::clamp(floor.hessian, 0.0, 0x1p24)});
    };
    const Word lanes[] = {lanes_of(low), lanes_of(high)};
    return bisect(
        [&](size_t bin, size_t k) { return count_of(packed[bin]) < (k ? high : low).count; },
        [&](size_t bin, size_t k) { return packed[bin] % (Word{1} << kGradientShift) < lanes[k]; });
  }

  // Only if not packed.
  void set(size_t bin, const Sums& sums) const {
    gradient[bin] = sums.gradient, hessian[bin] = sums.hessian, count[bin] = sums.count;
  }

  // Sets each entry from `first` on to sums_at(bin), which may read that entry.
  template <class SumsAt>
  void write(const SumsAt& sums_at, size_t first = 0) const {
    const Cumulative to = *this;
    if (to.packed != nullptr) {
      COVEY_INDEPENDENT
      for (size_t bin = first; bin < to.size; ++bin) to.packed[bin] = word_of(sums_at(bin));
      return;
    }
    COVEY_INDEPENDENT
    for (size_t bin = first; bin < to.size; ++bin) to.set(bin, sums_at(bin));
  }

  void add(const Cumulative& other) const {
    read([&](auto own) {
      other.read([&](auto more) { write([=](size_t bin) { return own(bin) + more(bin); }); });
    });
  }

  // `whole` may be this histogram, or the same one before it was packed.
  void set_difference(const Cumulative& whole, const Cumulative& part) const {
    if (whole.packed != nullptr) {
      for (size_t bin = 0, n = size; bin < n; ++bin) packed[bin] -= part.packed[bin];
      return;
    }
    whole.read([&](auto all) {
      part.read([&](auto some) { write([=](size_t bin) { return all(bin) - some(bin); }); });
    });
  }

  // Moves a column's slots here, or adds them to what is here, and leaves them zero.
  void take(Word* slots, bool adding) const {
    const Cumulative taken{packed != nullptr ? packed : slots, nullptr, nullptr, nullptr, size};
    Word running = 0;
    COVEY_UNROLL
    for (size_t bin = 0; bin < taken.size; ++bin) taken.packed[bin] = running += slots[bin];
    if (adding) {
      add(taken);
    } else if (packed == nullptr) {
      taken.read([&](auto at) { write(at); });
    }
    std::fill_n(slots, taken.size, 0);
  }

  // A sparse column's zeros are never visited: they are the node's total less the entries.
  void add_zeros(size_t zero_bin, const Sums& total) const {
    const Sums zeros = total - (*this)[size - 1];
    read([&](auto at) { write([=](size_t bin) { return at(bin) + zeros; }, zero_bin); });
  }

  // As integers that can be added to those of other shards.
  void append_to(std::vector<int64_t>& message) const {
    const size_t first = message.size();
    message.resize(first + size * (packed != nullptr ? 1 : kIntegersASum));
    for (size_t bin = 0; bin < size && packed == nullptr; ++bin) {
      to_integers((*this)[bin], &message[first + bin * kIntegersASum]);
    }
    if (packed != nullptr) std::memcpy(&message[first], packed, size * sizeof(Word));
  }
  // Returns where the next column's integers start.
  const int64_t* set_from(const int64_t* message) const {
    if (packed != nullptr) {
      std::memcpy(packed, message, size * sizeof(Word));
      return message + size;
    }
    for (size_t bin = 0; bin < size; ++bin) set(bin, from_integers(message + bin * kIntegersASum));
    return message + size * kIntegersASum;
  }

 private:
  // Counts the leading bins, short of the last, for which each test holds. The four searches
  // advance together, with no branch to miss.
  template <class HasFewer, class HasLess>
  Below bisect(const HasFewer& has_fewer, const HasLess& has_less) const {
    Below n{};
    for (size_t length = size; length > 1; length -= length / 2) {
      const size_t half = length / 2;
      for (size_t k = 0; k < 2; ++k) {
        n.fewer[k] += half & -size_t{has_fewer(n.fewer[k] + half - 1, k)};
        n.less[k] += half & -size_t{has_less(n.less[k] + half - 1, k)};
      }
    }
    return n;
  }
};

class Histogram {
 public:
  static constexpr size_t kBytesPerBin = sizeof(Word) + 2 * sizeof(double) + sizeof(uint32_t);

  // The form that is not used is never touched, and so takes no memory.
  explicit Histogram(size_t n_bins)
      : packed_(n_bins), gradient_(n_bins), hessian_(n_bins), count_(n_bins) {}

  Cumulative part(size_t first, size_t n_bins, bool is_packed) {
    if (is_packed) return {&packed_[first], nullptr, nullptr, nullptr, n_bins};
    return {nullptr, &gradient_[first], &hessian_[first], &count_[first], n_bins};
  }

 private:
  Buffer<Word> packed_;
  Buffer<double> gradient_, hessian_;
  Buffer<uint32_t> count_;
};

// Adds each row's word to its slot in every lane of the tile.
void add_rows(const Tile& tile, Rows rows, const Word* words, Word* slots);

}  // namespace covey
