// Gathers a node's weights and targets side by side, as the criterion that fits them best.
#pragma once

#include <cstdint>
#include <vector>

#include "binning/table.hpp"
#include "impurity/criteria.hpp"
#include "trees/grower.hpp"

namespace covey {

// Either a class for each row, or a row of n_outputs values.
struct Targets {
  Impurity impurity;
  size_t n_outputs;  // The number of classes, if there are classes.
  const int32_t* classes;
  const double* values;
};

struct SideMeans {
  double left, right;
};

class NodeTargets {
 public:
  NodeTargets(const Targets& targets, const double* weights, size_t n_rows);

  enum Kind { kPure, kOneSum, kSeveralSums };

  // Makes one_sum() or several_sums() the criterion of the node with these rows.
  Kind gather(Rows rows);
  const SquaredError& one_sum() const { return one_sum_; }
  const SeveralSums& several_sums() const { return several_sums_; }
  // What a perfect split of that node gains; infinite where it is not known.
  double impurity() const { return impurity_; }

  // The next two are for one output, or two classes, whose mean is the share of the second.
  double mean(Rows rows) const;
  // Of the node that was last gathered, given the criterion's slots of a left side and of all.
  SideMeans side_means(const double* left, const double* total) const {
    const size_t k = targets_.impurity == Impurity::kEntropy ? 1 + sum_of_class_[1] : 1;
    return {centre_ + left[k] / left[0], centre_ + (total[k] - left[k]) / (total[0] - left[0])};
  }

  // Gives each leaf its weighted mean, or its share of each class.
  void set_values(const std::vector<const Node*>& leaves, Tree& tree) const;

 private:
  Kind gather_classes(Rows rows);
  Kind gather_outputs(Rows rows);
  Kind centre(size_t n, double origin, double weight, double sum, double factor);
  void set_class_shares(const std::vector<const Node*>& leaves, Tree& tree) const;

  Targets targets_;
  Buffer<WeightedValue> by_row_, by_position_;  // The value is the class or the first output.
  std::vector<double> outputs_, total_;
  std::vector<int32_t> sum_of_class_;
  SquaredError one_sum_{};
  SeveralSums several_sums_{};
  double impurity_ = 0;
  double centre_ = 0;  // What one_sum()'s values are measured from.
};

}  // namespace covey
