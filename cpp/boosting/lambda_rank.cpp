#include "boosting/lambda_rank.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "runtime/cpu.hpp"
#include "runtime/exp.hpp"
#include "runtime/require.hpp"

namespace covey {
namespace {

constexpr size_t kRowsInBatch = 1024;
constexpr size_t kLanes = 4;
// A pair's weight is divided by this plus the gap between its scores, so that the pairs which are
// nearest to changing places count most. LightGBM and XGBoost do the same.
constexpr double kLeastGap = 0.01;

// One query's rows from its first place down, and then a few that belong to no pair.
struct Places {
  std::vector<double> scores, gains, odds, is_real, gradients, hessians;
};

// Adds the pairs of the row at `place` with each row below it, and returns the sum of their pulls.
//
// A pair has the logistic loss of its better row's lead, weighted by what the discounted gain would
// change if the two swapped. With odds e^score, the chance of the wrong order is the worse row's
// share of the pair's odds, so a pair takes no exponential. The sums run in fixed lanes, and so
// have the same bits with any instructions.
double add_pairs(size_t place, size_t n, const double* discounts, double least_gap,
                 Places& places) {
  const double *scores = places.scores.data(), *gains = places.gains.data();
  const double *odds = places.odds.data(), *is_real = places.is_real.data();
  double *gradients = places.gradients.data(), *hessians = places.hessians.data();
  const double score = scores[place], gain = gains[place];
  const double own_odds = odds[place], discount = discounts[place];
  double gradient[kLanes] = {}, hessian[kLanes] = {}, pulls[kLanes] = {};
  for (size_t first = place + 1; first < n; first += kLanes) {
    COVEY_INDEPENDENT
    COVEY_KEEP_LOOP
    for (size_t lane = 0; lane < kLanes; ++lane) {
      const size_t other = first + lane;
      const double change = (gain - gains[other]) * (discount - discounts[other]) * is_real[other];
      const double gap = least_gap + (score - scores[other]);
      const double other_odds = odds[other];
      const double inverse = 1 / ((own_odds + other_odds) * gap);
      const double wrong = (change > 0 ? other_odds : own_odds) * inverse;
      const double right = (change > 0 ? own_odds : other_odds) * inverse * gap;
      const double pull = change * wrong, curvature = std::abs(pull) * right;
      gradients[other] += pull;
      hessians[other] += curvature;
      gradient[lane] -= pull;
      hessian[lane] += curvature;
      pulls[lane] += std::abs(pull);
    }
  }
  gradients[place] += std::accumulate(gradient, gradient + kLanes, 0.0);
  hessians[place] += std::accumulate(hessian, hessian + kLanes, 0.0);
  return std::accumulate(pulls, pulls + kLanes, 0.0);
}

}  // namespace

struct RankedQueries::Workspace {
  std::vector<Entry> ranked;
  Places places;
  double *gradients, *hessians;
};

RankedQueries::RankedQueries(std::vector<uint32_t> rows, const std::vector<uint32_t>& sizes,
                             std::vector<double> gains, size_t depth)
    : rows_(std::move(rows)), gains_(std::move(gains)), depth_(depth) {
  size_t longest = 0;
  for (size_t size : sizes) {
    require(size > 0, "A query needs a row.");
    longest = std::max(longest, size);
    starts_.push_back(starts_.back() + size);
    if (starts_.back() - starts_[batches_.back()] >= kRowsInBatch) {
      batches_.push_back(starts_.size() - 1);
    }
  }
  if (batches_.back() < sizes.size()) batches_.push_back(sizes.size());
  require(starts_.back() == rows_.size() && gains_.size() == rows_.size(),
          "Each row needs a query and a gain.");
  for (double gain : gains_) require(gain >= 0 && gain <= 1, "A gain must be from 0 to 1.");
  for (size_t row : rows_) n_rows_ = std::max(n_rows_, row + 1);
  for (size_t place = 0; place < longest + kLanes; ++place) {
    discounts_.push_back(1 / std::log2(static_cast<double>(place + 2)));
  }
  std::vector<double> best;
  for (size_t query = 0; query < sizes.size(); ++query) {
    best.resize(std::min<size_t>(depth_, sizes[query]));
    std::partial_sort_copy(gains_.data() + starts_[query], gains_.data() + starts_[query + 1],
                           best.begin(), best.end(), std::greater<>());
    ideals_.push_back(std::inner_product(best.begin(), best.end(), discounts_.begin(), 0.0));
  }
}

// Of rows that tie, the worse come first: a tie is an error that is still to be mended.
void RankedQueries::rank(size_t query, const double* scores, std::vector<Entry>& ranked) const {
  ranked.clear();
  for (size_t at = starts_[query]; at < starts_[query + 1]; ++at) {
    const double score = scores[rows_[at]];
    require(std::abs(score) < 1e100, "The scores diverged. Lower the learning rate.");
    ranked.push_back({score, gains_[at], rows_[at]});
  }
  std::sort(ranked.begin(), ranked.end(), [](const Entry& a, const Entry& b) {
    return a.score != b.score ? a.score > b.score : a.gain < b.gain;
  });
}

std::vector<double> RankedQueries::ndcg(const double* scores) const {
  std::vector<double> shares(ideals_.size(), 1);
  std::vector<Entry> ranked;
  for (size_t batch = 0; batch + 1 < batches_.size(); ++batch) {
    check_interrupt();
    for (size_t query = batches_[batch]; query < batches_[batch + 1]; ++query) {
      if (ideals_[query] == 0) continue;
      rank(query, scores, ranked);
      double reached = 0;
      for (size_t first = 0, end = 0; first < std::min(depth_, ranked.size()); first = end) {
        double gain = 0, discount = 0;
        for (; end < ranked.size() && ranked[end].score == ranked[first].score; ++end) {
          gain += ranked[end].gain;
          discount += end < depth_ ? discounts_[end] : 0;
        }
        reached += gain / static_cast<double>(end - first) * discount;
      }
      shares[query] = reached / ideals_[query];
    }
  }
  return shares;
}

void RankedQueries::derive(const double* scores, double* gradients, double* hessians,
                           Pool& pool) const {
  pool.run_blocks(batches_.size() - 1, 1, [&](size_t batch, size_t, int) {
    Workspace work{{}, {}, gradients, hessians};
    for (size_t query = batches_[batch]; query < batches_[batch + 1]; ++query) {
      rank(query, scores, work.ranked);
      vectorized([&] { derive_ranked(ideals_[query], work); });
    }
  });
}

void RankedQueries::derive_ranked(double ideal, Workspace& work) const {
  const std::vector<Entry>& ranked = work.ranked;
  const size_t n = ranked.size();
  Places& places = work.places;
  places.scores.assign(n + kLanes, ranked.back().score);
  for (auto* zeros : {&places.gains, &places.is_real, &places.gradients, &places.hessians}) {
    zeros->assign(n + kLanes, 0);
  }
  for (size_t place = 0; place < n; ++place) {
    places.scores[place] = ranked[place].score;
    places.gains[place] = ideal > 0 ? ranked[place].gain / ideal : 0;
    places.is_real[place] = 1;
  }
  places.odds.resize(n + kLanes);
  const double highest = ranked[0].score;
  for (size_t place = 0; place < n + kLanes; ++place) {
    places.odds[place] = exp_negative(places.scores[place] - highest);
  }

  const double least_gap = highest == ranked.back().score ? 1 : kLeastGap;
  double pulls = 0;
  for (size_t place = 0; place < std::min(depth_, n - 1) && ideal > 0; ++place) {
    if (n > kRowsInBatch) check_interrupt();
    pulls += 2 * add_pairs(place, n, discounts_.data(), least_gap, places);
  }

  // A query's total pull grows only as its logarithm, lest the long ones drown the rest.
  const double scale = pulls > 0 ? std::log2(1 + pulls) / pulls : 0;
  // Rows of equal score and gain could stand in each other's places, so they share alike.
  for (size_t first = 0, end = 0; first < n; first = end) {
    const Entry& own = ranked[first];
    double gradient = 0, hessian = 0;
    for (; end < n && ranked[end].score == own.score && ranked[end].gain == own.gain; ++end) {
      gradient += places.gradients[end];
      hessian += places.hessians[end];
    }
    const double share = scale / static_cast<double>(end - first);
    for (size_t place = first; place < end; ++place) {
      work.gradients[ranked[place].row] = gradient * share;
      work.hessians[ranked[place].row] = hessian * share;
    }
  }
}

}  // namespace covey
