// The second-order objective of one node, and what each cut of a histogram gains on it.
//
// A leaf with sums G and H and value v changes the loss by G v + (H + l2) v² / 2 + l1 |v|. Its
// score is minus twice that, at the best v within the node's bounds; with no l1 and no bounds, that
// is G² / (H + l2). A cut gains its two sides' scores less the node's.
#pragma once

#include <algorithm>
#include <cmath>

#include "gradient/histogram.hpp"
#include "runtime/bits.hpp"

namespace covey {

struct Penalties {
  double l1 = 0, l2 = 0;
  double low = -INFINITY, high = INFINITY;  // Bounds on a leaf's value.

  bool is_plain() const { return l1 == 0 && low == -INFINITY && high == INFINITY; }
  double value(double gradient, double hessian) const {
    const double shrunk = gradient - std::min(std::max(gradient, -l1), l1);
    return std::min(std::max(-shrunk / (hessian + l2), low), high);
  }
  double score(double gradient, double hessian, double value) const {
    return -(2 * (gradient * value + l1 * std::abs(value)) + (hessian + l2) * value * value);
  }
};

// The cuts after bins first ... last - 1.
struct Cuts {
  size_t first, last;
  bool empty() const { return first >= last; }
};

// Everything here is in the steps of the node's Scale.
struct Objective {
  Penalties penalties;
  Sums total;
  double min_hessian;  // A multiple of kHessianGrain.
  uint32_t min_rows;
  double own_score;
  // No side is scored with less, or a hessian that was rounded down would make a large gain.
  double row_hessian;

  // The cuts that leave both sides large enough, when `moved` goes from the left to the right.
  Cuts allowed(const Cumulative& sums, const Sums& moved) const {
    const Sums least{0, min_hessian, min_rows}, grain{0, kHessianGrain, 1};
    const auto [fewer, less] = sums.cuts_below(moved + least, total + moved - least + grain);
    return {std::max(fewer[0], less[0]), std::min(fewer[1], less[1])};
  }

  // Tells whether a cut might gain `wanted`, in half the time that scoring takes.
  //
  // With a and b the sides' H + l2, and S their sum, the sides score at most
  // G² / S + (G_left - a G / S)² S / (a b), which can be compared without a division.
  bool may_reach(double wanted, const Cumulative& sums, const Sums& moved, Cuts cuts) const {
    const double both = total.hessian + 2 * penalties.l2, mean = total.gradient / both;
    const double bar = ((wanted + own_score) * (1 - 1e-9) - total.gradient * mean) / both;
    if (!(bar > 0 && both < 1e30)) return true;
    return sums.read([=, shift = penalties.l2 - moved.hessian](auto at) {
      int64_t all_short = -1;  // Its sign is that of every difference.
      for (size_t bin = cuts.first; bin < cuts.last; ++bin) {
        const double a = at(bin).hessian + shift;
        const double excess = at(bin).gradient - moved.gradient - a * mean;
        all_short &= bits_of(excess * excess - bar * a * (both - a));
      }
      return all_short >= 0;
    });
  }

  // Writes each cut's gain, or 0, and returns the largest. `direction` is the monotonic constraint.
  double score(const Cumulative& sums, const Sums& moved, Cuts cuts, int direction,
               double* gains) const {
    const Penalties own = penalties;
    if (own.is_plain() && direction == 0) {
      return score_with(sums, moved, cuts, gains, [own](double g, double h, double gr, double hr) {
        h += own.l2, hr += own.l2;
        return (g * g * hr + gr * gr * h) / (h * hr);
      });
    }
    const double sign = direction;
    return score_with(sums, moved, cuts, gains, [=](double g, double h, double gr, double hr) {
      const double left = own.value(g, h), right = own.value(gr, hr);
      const double both = own.score(g, h, left) + own.score(gr, hr, right);
      return sign * (right - left) < 0 ? -INFINITY : both;
    });
  }

 private:
  template <class ScoreSides>
  double score_with(const Cumulative sums, const Sums moved, Cuts cuts, double* __restrict gains,
                    ScoreSides score_sides) const {
    const Sums all = total;
    const double own = own_score * (1 + 1e-13);  // Rounding alone must not make a gain.
    const auto floored = [least = row_hessian](double h) { return h > least ? h : least; };
    return sums.read([&](auto at) {
      int64_t largest = 0;
      for (size_t bin = cuts.first; bin < cuts.last; ++bin) {
        const double g = at(bin).gradient - moved.gradient, h = at(bin).hessian - moved.hessian;
        const double gain =
            score_sides(g, floored(h), all.gradient - g, floored(all.hessian - h)) - own;
        gains[bin] = gain > 0 ? gain : 0;
        largest = std::max(largest, bits_of(gains[bin]));
      }
      return from_bits(largest);
    });
  }
};

}  // namespace covey
