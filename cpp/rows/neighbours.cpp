#include "rows/neighbours.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstring>
#include <numeric>

#include "runtime/cpu.hpp"
#include "runtime/interrupt.hpp"
#include "runtime/require.hpp"

namespace covey {
namespace {

constexpr size_t kMostNearest = 32, kMostAxes = 256;

// The nearest landmarks so far, in order.
class Nearest {
 public:
  explicit Nearest(size_t n) : last_(n - 1) {
    std::fill_n(squares, n, INFINITY);
    std::fill_n(landmarks, n, 0);
  }

  double worst() const { return squares[last_]; }

  // No square beyond this in single precision can be among them. The margin is more than that
  // precision can lose, even less its five lowest bits.
  float limit() const {
    const double reach = worst() * (1 + 1e-4) + 1e-30;
    return reach < FLT_MAX ? static_cast<float>(reach) : INFINITY;
  }

  void offer(double square, uint32_t landmark) {
    const auto beats = [&](size_t at) {
      return square < squares[at] || (square == squares[at] && landmark < landmarks[at]);
    };
    if (!beats(last_)) return;
    size_t at = last_;
    for (; at > 0 && beats(at - 1); --at) {
      squares[at] = squares[at - 1];
      landmarks[at] = landmarks[at - 1];
    }
    squares[at] = square;
    landmarks[at] = landmark;
  }

  double squares[kMostNearest];
  uint32_t landmarks[kMostNearest];

 private:
  size_t last_;
};

// A k-d tree. In ten dimensions a search meets a good part of the leaves, so they are wide, and are
// screened in single precision with vector instructions.
class LandmarkTree {
 public:
  LandmarkTree(const std::vector<float>& landmarks, size_t n_axes) : n_axes_(n_axes) {
    order_.resize(landmarks.size() / n_axes);
    std::iota(order_.begin(), order_.end(), 0);
    const size_t n_leaves = (order_.size() + kLeaf - 1) / kLeaf;
    cuts_.resize(n_leaves);
    divide(landmarks, 0, n_leaves);
    blocks_.assign(n_leaves * kLeaf * n_axes, NAN);  // The last leaf's spare places are never near.
    for (size_t at = 0; at < order_.size(); ++at) {
      for (size_t axis = 0; axis < n_axes; ++axis) {
        blocks_[(at / kLeaf * n_axes + axis) * kLeaf + at % kLeaf] =
            landmarks[order_[at] * n_axes + axis];
      }
    }
    order_.resize(n_leaves * kLeaf);
  }

  // The landmark at a place in the tree. Those at nearby places are near each other.
  uint32_t landmark_at(size_t place) const { return order_[place]; }

  void search(const float* point, double slack, Nearest& nearest) const {
    double gaps[kMostAxes];
    std::fill_n(gaps, n_axes_, 0.0);
    // In many dimensions the last cuts of an exact search rule out less than they cost.
    const size_t n_together = n_axes_ > 5 && slack == 0 ? 8 : 1;
    const double stretch = (1 + slack) * (1 + slack) * (1 - 1e-9);
    visit({point, gaps, stretch, n_together, nearest}, 0, cuts_.size(), 0);
  }

 private:
  static constexpr size_t kLeaf = 32;

  struct Cut {
    size_t axis;
    float value;
  };
  struct Search {
    const float* point;
    double* gaps;  // Along each axis, the squared distance to the current cell.
    double stretch;
    size_t n_together;  // So many leaves are scanned without a look at their cuts.
    Nearest& nearest;

    bool is_settled() const { return stretch > 1 && nearest.worst() == 0; }
  };

  // A range of leaves is cut at its middle one, under whose number the cut is kept.
  void divide(const std::vector<float>& landmarks, size_t first, size_t end) {
    if (end - first < 2) return;
    const auto place = [&](size_t leaf) {
      return order_.begin() + static_cast<ptrdiff_t>(std::min(leaf * kLeaf, order_.size()));
    };
    const size_t middle = (first + end) / 2, axis = widest(landmarks, place(first), place(end));
    const auto key = [&](uint32_t one) { return std::pair(landmarks[one * n_axes_ + axis], one); };
    std::nth_element(place(first), place(middle), place(end),
                     [&](uint32_t a, uint32_t b) { return key(a) < key(b); });
    cuts_[middle] = {axis, key(*place(middle)).first};
    divide(landmarks, first, middle);
    divide(landmarks, middle, end);
  }

  template <class Place>
  size_t widest(const std::vector<float>& landmarks, Place first, Place end) const {
    std::vector<float> low(n_axes_, INFINITY), high(n_axes_, -INFINITY);
    for (; first < end; ++first) {
      for (size_t axis = 0; axis < n_axes_; ++axis) {
        low[axis] = std::min(low[axis], landmarks[*first * n_axes_ + axis]);
        high[axis] = std::max(high[axis], landmarks[*first * n_axes_ + axis]);
      }
    }
    for (size_t axis = 0; axis < n_axes_; ++axis) high[axis] -= low[axis];
    return static_cast<size_t>(std::max_element(high.begin(), high.end()) - high.begin());
  }

  void visit(const Search& search, size_t first, size_t end, double square) const {
    if (end - first <= search.n_together) {
      return vectorized([&] {
        for (size_t leaf = first; leaf < end; ++leaf) scan(search, leaf);
      });
    }
    const size_t middle = (first + end) / 2;
    const Cut cut = cuts_[middle];
    const double offset = static_cast<double>(search.point[cut.axis]) - cut.value;
    const bool is_left = offset < 0;
    visit(search, is_left ? first : middle, is_left ? middle : end, square);
    const double old_gap = search.gaps[cut.axis];
    square += offset * offset - old_gap;
    // Nothing is nearer than a copy of the point, of which there may be thousands.
    if (square * search.stretch > search.nearest.worst() || search.is_settled()) return;
    search.gaps[cut.axis] = offset * offset;
    visit(search, is_left ? middle : first, is_left ? end : middle, square);
    search.gaps[cut.axis] = old_gap;
  }

  void scan(const Search& search, size_t leaf) const {
    const float* block = &blocks_[leaf * n_axes_ * kLeaf];
    const auto square_at = [&](size_t axis, size_t i) {
      const float offset = block[axis * kLeaf + i] - search.point[axis];
      return offset * offset;
    };
    float squares[kLeaf];
    for (size_t i = 0; i < kLeaf; ++i) squares[i] = square_at(0, i);
    for (size_t axis = 1; axis < n_axes_; ++axis) {
      for (size_t i = 0; i < kLeaf; ++i) squares[i] += square_at(axis, i);
    }
    const auto offer = [&](size_t i) {
      double square = 0;
      for (size_t axis = 0; axis < n_axes_; ++axis) {
        const double offset = static_cast<double>(block[axis * kLeaf + i]) - search.point[axis];
        square += offset * offset;
      }
      search.nearest.offer(square, order_[leaf * kLeaf + i]);
    };
    const float limit = search.nearest.limit();
    if (limit == INFINITY) return offer_in_order(squares, search.nearest, offer);
    uint32_t kept = 0;
    COVEY_KEEP_LOOP
    for (uint32_t i = 0; i < kLeaf; ++i) kept |= uint32_t{squares[i] <= limit} << i;
    for (; kept != 0; kept &= kept - 1) offer(static_cast<size_t>(lowest_bit(kept)));
  }

  // All of a search's first leaf pass the screen. Ranked without branches, few need be offered, and
  // those hardly move.
  template <class Offer>
  static void offer_in_order(const float* squares, const Nearest& nearest, const Offer& offer) {
    // A square's bits order as it does, with NaN last. The lowest give way to its place.
    constexpr int32_t kPlace = kLeaf - 1, kSquare = INT32_MAX - kPlace;
    int32_t keys[kLeaf], ranks[kLeaf] = {}, ranked[kLeaf];
    std::memcpy(keys, squares, sizeof keys);
    for (int32_t i = 0; i <= kPlace; ++i) keys[i] = (keys[i] & kSquare) | i;
    for (int32_t key : keys) {
      COVEY_KEEP_LOOP
      for (size_t i = 0; i < kLeaf; ++i) ranks[i] += key < keys[i];
    }
    for (size_t i = 0; i < kLeaf; ++i) ranked[ranks[i]] = keys[i];
    for (int32_t key : ranked) {
      const auto i = static_cast<size_t>(key & kPlace);
      if (!(squares[i] <= nearest.limit())) return;
      offer(i);
    }
  }

  size_t n_axes_;
  std::vector<uint32_t> order_;  // The landmarks, leaf by leaf.
  std::vector<float> blocks_;    // Each leaf's coordinates, axis by axis.
  std::vector<Cut> cuts_;
};

class Neighbours : public Layer {
 public:
  Neighbours(const std::vector<float>& landmarks, std::vector<double> targets,
             std::vector<double> weights, std::vector<size_t> counts, double softening,
             double slack)
      : Layer(landmarks.size() / weights.size(),
              targets.size() / weights.size() * counts.size() + 1),
        tree_(landmarks, n_inputs),
        targets_(std::move(targets)),
        weights_(std::move(weights)),
        counts_(std::move(counts)),
        softening_(softening),
        slack_(slack) {}

  void apply(const double* inputs, size_t n_rows, double* outputs) const override {
    float point[kMostAxes];
    for (size_t row = 0; row < n_rows; ++row) {
      for (size_t axis = 0; axis < n_inputs; ++axis) point[axis] = to_float32(*inputs++);
      Nearest nearest(counts_.back() + 1);
      tree_.search(point, slack_, nearest);
      summarise(nearest, outputs + row * n_outputs);
    }
  }

 private:
  void summarise(const Nearest& nearest, double* outputs) const {
    // Weights fall to nothing at the first landmark left out, so ties there are harmless.
    const double reach = std::sqrt(nearest.worst()) + 1e-6;
    const auto closeness = [&](double share) {
      return 1 / ((share + softening_) * (share + softening_));
    };
    double weights[kMostNearest];
    for (size_t i = 0; i < counts_.back(); ++i) {
      const double own = closeness(std::sqrt(nearest.squares[i]) / reach) - closeness(1);
      weights[i] = (own + 1e-9) * weights_[nearest.landmarks[i]];
    }
    const size_t n_targets = targets_.size() / weights_.size();
    for (size_t count : counts_) {
      const double total = std::accumulate(weights, weights + count, 0.0);
      for (size_t k = 0; k < n_targets; ++k) {
        double sum = 0;
        for (size_t i = 0; i < count; ++i) {
          sum += targets_[nearest.landmarks[i] * n_targets + k] * weights[i];
        }
        *outputs++ = to_float32(sum / total);
      }
    }
    *outputs = to_float32(std::sqrt(nearest.squares[0]));
  }

  LandmarkTree tree_;
  std::vector<double> targets_, weights_;
  std::vector<size_t> counts_;
  double softening_, slack_;
};

}  // namespace

SharedLayer make_neighbours(std::vector<float> landmarks, std::vector<double> targets,
                            std::vector<double> weights, std::vector<size_t> counts,
                            double softening, double slack) {
  const size_t n = weights.size();
  require(!counts.empty() && std::is_sorted(counts.begin(), counts.end()) &&
              counts.back() < std::min(n, kMostNearest),
          "There are too few landmarks.");
  require(landmarks.size() % n == 0 && targets.size() % n == 0 && !landmarks.empty() &&
              landmarks.size() / n <= kMostAxes,
          "The landmarks' arrays do not fit together.");
  for (float value : landmarks) require(std::isfinite(value), "A landmark is not finite.");
  return std::make_shared<Neighbours>(landmarks, std::move(targets), std::move(weights),
                                      std::move(counts), softening, slack);
}

std::vector<int64_t> nearest_points(const std::vector<float>& points, size_t n_axes, size_t count,
                                    double slack) {
  require(n_axes > 0 && n_axes <= kMostAxes, "The points have too many axes, or none.");
  const size_t n = points.size() / n_axes;
  require(count > 0 && count <= std::min(n, kMostNearest), "There are too few points.");
  for (float value : points) require(std::isfinite(value), "A point is not finite.");
  const LandmarkTree tree(points, n_axes);
  std::vector<int64_t> found(n * count);
  for (size_t place = 0; place < n; ++place) {
    if (place % 256 == 255) check_interrupt();
    const size_t own = tree.landmark_at(place);
    Nearest nearest(count);
    tree.search(&points[own * n_axes], slack, nearest);
    std::copy_n(nearest.landmarks, count, &found[own * count]);
  }
  return found;
}

}  // namespace covey
