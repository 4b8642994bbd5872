// Each leaf's sums of the true derivatives, which the quantised ones only approximate.
#pragma once

#include <utility>
#include <vector>

#include "gradient/words.hpp"
#include "runtime/fixed_point.hpp"

namespace covey {

class LeafSums {
 public:
  // `n_rows` is that of all shards.
  LeafSums(size_t n_leaves, Largest bounds, size_t n_rows, int n_threads)
      : n_leaves_(n_leaves),
        gradients_(bounds.gradient, n_rows),
        hessians_(bounds.hessian, n_rows, kLowBits),
        by_thread_(n_threads) {}

  // With no `leaf_of_row`, all rows are in the first leaf.
  void add(Derivatives derivatives, Rows rows, const uint32_t* leaf_of_row, int thread) {
    Totals& own = by_thread_[thread];
    own.all.resize(kWidth * n_leaves_);
    own.recent.resize(kBanks * n_leaves_);
    for (size_t first = 0; first < rows.size; first += kBatch) {
      if (own.n_recent + kBatch > kMostRecent) flush(own);
      const Rows batch{rows.data + first, std::min(kBatch, rows.size - first)};
      own.n_recent += batch.size;
      over_rows(batch, [&](size_t n, auto row_at) {
        alignas(32) int64_t terms[4 * kBatch];
        uint32_t leaves[kBatch];
        for (size_t i = 0; i < n; ++i) {
          const auto gradient = gradients_.digits(derivatives.gradients[row_at(i)]);
          const auto hessian = hessians_.digits(derivatives.hessians[row_at(i)]);
          terms[4 * i] = gradient.high, terms[4 * i + 1] = gradient.low;
          terms[4 * i + 2] = hessian.high, terms[4 * i + 3] = hessian.low * kCountRoom + 1;
        }
        for (size_t i = 0; i < n; ++i)
          leaves[i] = leaf_of_row != nullptr ? leaf_of_row[row_at(i)] : 0;
        add_terms(terms, leaves, n, own.recent.data());
      });
    }
  }

  // Returns the sums of all threads and shards.
  std::vector<Sums> finish(const Shard& shard) {
    std::vector<int64_t> all(kWidth * n_leaves_);
    for (Totals& own : by_thread_) {
      flush(own);
      for (size_t i = 0; i < own.all.size(); ++i) all[i] += own.all[i];
    }
    shard.sum(all.data(), all.size());
    std::vector<Sums> sums;
    for (const int64_t* own = all.data(); own < all.data() + all.size(); own += kWidth) {
      sums.push_back({gradients_.value({own[0], own[1]}), hessians_.value({own[2], own[3]}),
                      static_cast<uint32_t>(own[4])});
    }
    return sums;
  }

 private:
  static constexpr size_t kBatch = 256;
  static constexpr size_t kBanks = 4;  // Neighbours in one leaf then do not wait for each other.
  static constexpr size_t kWidth = 5;  // Four digits and a count.
  // A row is added in one instruction, with its count below the hessian's low digit.
  static constexpr int64_t kCountRoom = 1 << 16;
  static constexpr size_t kMostRecent = kCountRoom - 1;
  static constexpr int kLowBits = 30;

  struct alignas(32) Digits {
    int64_t each[4];
  };
  struct alignas(64) Totals {
    std::vector<Digits> recent;
    size_t n_recent = 0;
    std::vector<int64_t> all;
  };

  static void add_terms(const int64_t* __restrict terms, const uint32_t* leaves, size_t n,
                        Digits* __restrict sums) {
    const auto add = [=](size_t i, size_t place) {
      COVEY_KEEP_LOOP
      for (size_t k = 0; k < 4; ++k) sums[place].each[k] += terms[4 * i + k];
    };
    // Several leaves are read before any is added to, so that their loads do not wait for the
    // stores.
    size_t i = 0;
    for (; i + kBanks <= n; i += kBanks) {
      size_t places[kBanks];
      for (size_t bank = 0; bank < kBanks; ++bank) places[bank] = kBanks * leaves[i + bank] + bank;
      for (size_t bank = 0; bank < kBanks; ++bank) add(i + bank, places[bank]);
    }
    for (; i < n; ++i) add(i, kBanks * leaves[i]);
  }

  static void flush(Totals& own) {
    for (size_t place = 0; place < own.recent.size(); ++place) {
      const auto [digits] = std::exchange(own.recent[place], {});
      int64_t* all = &own.all[place / kBanks * kWidth];
      const int64_t count = digits[3] & (kCountRoom - 1);
      for (size_t k = 0; k < 3; ++k) all[k] += digits[k];
      all[3] += (digits[3] - count) / kCountRoom;
      all[4] += count;
    }
    own.n_recent = 0;
  }

  size_t n_leaves_;
  FixedPoint gradients_, hessians_;
  std::vector<Totals> by_thread_;
};

}  // namespace covey
