// Each leaf's sums of the true derivatives, which the quantised ones only approximate.
#pragma once

#include <vector>

#include "gradient/words.hpp"
#include "runtime/fixed_point.hpp"

namespace covey {

class LeafSums {
 public:
  // `n_rows` is that of all shards.
  LeafSums(size_t n_leaves, Largest bounds, size_t n_rows, int n_threads)
      : gradients_(bounds.gradient, n_rows),
        hessians_(bounds.hessian, n_rows),
        by_thread_(n_threads, std::vector<int64_t>(kWidth * n_leaves + kPadding)) {}

  // With no `leaf_of_row`, all rows are in the first leaf.
  void add(Derivatives derivatives, Rows rows, const uint32_t* leaf_of_row, int thread) {
    int64_t* sums = by_thread_[thread].data();
    for (size_t first = 0; first < rows.size; first += kBatch) {
      over_rows({rows.data + first, std::min(kBatch, rows.size - first)},
                [&](size_t n, auto row_at) {
                  int64_t digits[4 * kBatch];
                  uint32_t leaves[kBatch] = {};
                  for (size_t i = 0; i < n; ++i) {
                    const auto gradient = gradients_.digits(derivatives.gradients[row_at(i)]);
                    const auto hessian = hessians_.digits(derivatives.hessians[row_at(i)]);
                    digits[4 * i] = gradient.high, digits[4 * i + 1] = gradient.low;
                    digits[4 * i + 2] = hessian.high, digits[4 * i + 3] = hessian.low;
                  }
                  for (size_t i = 0; i < n && leaf_of_row != nullptr; ++i)
                    leaves[i] = leaf_of_row[row_at(i)];
                  add_digits(digits, leaves, n, sums);
                });
    }
  }

  // Returns the sums of all threads and shards.
  std::vector<Sums> finish(const Shard& shard) {
    std::vector<int64_t>& all = by_thread_[0];
    all.resize(all.size() - kPadding);
    for (size_t thread = 1; thread < by_thread_.size(); ++thread) {
      for (size_t i = 0; i < all.size(); ++i) all[i] += by_thread_[thread][i];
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
  static constexpr size_t kWidth = 8;    // Four digits and a count, in a cache line.
  static constexpr size_t kPadding = 8;  // Keeps the threads' sums on lines of their own.
  static constexpr size_t kBatch = 256;

  static void add_digits(const int64_t* __restrict digits, const uint32_t* leaves, size_t n,
                         int64_t* __restrict sums) {
    const auto add = [=](size_t i, size_t leaf) {
      COVEY_KEEP_LOOP
      for (size_t k = 0; k < 4; ++k) sums[kWidth * leaf + k] += digits[4 * i + k];
      ++sums[kWidth * leaf + 4];
    };
    // Four leaves are read before any is added to, so that their loads do not wait for the stores.
    size_t i = 0;
    for (; i + 4 <= n; i += 4) {
      const size_t a = leaves[i], b = leaves[i + 1], c = leaves[i + 2], d = leaves[i + 3];
      add(i, a), add(i + 1, b), add(i + 2, c), add(i + 3, d);
    }
    for (; i < n; ++i) add(i, leaves[i]);
  }

  FixedPoint gradients_, hessians_;
  std::vector<std::vector<int64_t>> by_thread_;
};

}  // namespace covey
