#include "impurity/node_targets.hpp"

#include <algorithm>

namespace covey {

NodeTargets::NodeTargets(const Targets& targets, const double* weights, size_t n_rows)
    : targets_(targets), by_row_(n_rows), by_position_(n_rows), total_(targets.n_outputs + 1) {
  for (size_t row = 0; row < n_rows; ++row) {
    by_row_[row] = {weights[row], targets.classes != nullptr
                                      ? targets.classes[row]
                                      : targets.values[row * targets.n_outputs]};
  }
}

NodeTargets::Kind NodeTargets::gather(Rows rows) {
  const bool one_output = targets_.impurity == Impurity::kSquaredError && targets_.n_outputs == 1;
  const bool two_classes = targets_.impurity == Impurity::kGini && targets_.n_outputs == 2;
  if (!one_output && !two_classes) {
    impurity_ = INFINITY;
    return targets_.classes != nullptr ? gather_classes(rows) : gather_outputs(rows);
  }
  constexpr size_t kRowsAhead = 24;
  // Measured from one of the node's own values, so that a large common offset costs no precision.
  const double origin = by_row_[rows[0]].value;
  double weight = 0, sum = 0;
  for (size_t position = 0; position < rows.size; ++position) {
    prefetch(&by_row_[rows[std::min(position + kRowsAhead, rows.size - 1)]]);
    const WeightedValue row = by_row_[rows[position]];
    by_position_[position] = {row.weight, row.value - origin};
    weight += row.weight;
    sum += row.weight * (row.value - origin);
  }
  return centre(rows.size, origin, weight, sum, two_classes ? 2 : 1);
}

NodeTargets::Kind NodeTargets::centre(size_t n, double origin, double weight, double sum,
                                      double factor) {
  const double mean = sum / weight;
  double squares = 0;
  for (size_t position = 0; position < n; ++position) {
    WeightedValue& row = by_position_[position];
    const double deviation = row.value - mean;
    row.value = row.weight * deviation;
    squares += row.value * deviation;
  }
  one_sum_ = {by_position_.data(), {weight, 0}, factor * weight};
  impurity_ = factor * squares;
  centre_ = origin + mean;
  return squares > 0 ? kOneSum : kPure;
}

// Only the classes that the node holds get a sum, so small nodes are cheap whatever their number.
NodeTargets::Kind NodeTargets::gather_classes(Rows rows) {
  sum_of_class_.assign(targets_.n_outputs, -1);
  int32_t n_sums = 0;
  total_[0] = 0;
  for (size_t position = 0; position < rows.size; ++position) {
    const WeightedValue row = by_row_[rows[position]];
    int32_t& sum = sum_of_class_[static_cast<int>(row.value)];
    if (sum < 0) {
      sum = n_sums++;
      total_[n_sums] = 0;
    }
    by_position_[position] = {row.weight, static_cast<double>(sum)};
    total_[0] += row.weight;
    total_[1 + sum] += row.weight;
  }
  if (n_sums == 1) return kPure;
  const bool gini = targets_.impurity == Impurity::kGini;
  if (n_sums == 2 && gini) return centre(rows.size, 0, total_[0], total_[2], 2);
  const double in_bits = 1 / std::log(2.0);
  several_sums_ = {targets_.impurity, static_cast<size_t>(n_sums), by_position_.data(), nullptr,
                   total_.data(),     gini ? 1 : in_bits};
  return kSeveralSums;
}

NodeTargets::Kind NodeTargets::gather_outputs(Rows rows) {
  const size_t n_outputs = targets_.n_outputs;
  const double* first = targets_.values + rows[0] * n_outputs;
  const bool from_first = targets_.impurity == Impurity::kSquaredError;
  outputs_.resize(rows.size * n_outputs);
  std::fill(total_.begin(), total_.end(), 0.0);
  bool pure = true;
  for (size_t position = 0; position < rows.size; ++position) {
    const double weight = by_position_[position].weight = by_row_[rows[position]].weight;
    const double* values = targets_.values + rows[position] * n_outputs;
    total_[0] += weight;
    for (size_t k = 0; k < n_outputs; ++k) {
      pure &= values[k] == first[k];
      const double weighted = weight * (values[k] - (from_first ? first[k] : 0));
      total_[1 + k] += outputs_[position * n_outputs + k] = weighted;
    }
  }
  several_sums_ = {targets_.impurity, n_outputs,     by_position_.data(),
                   outputs_.data(),   total_.data(), 1 / static_cast<double>(n_outputs)};
  return pure ? kPure : kSeveralSums;
}

double NodeTargets::mean(Rows rows) const {
  const double origin = by_row_[rows[0]].value;
  double weight = 0, sum = 0;
  for (Row row : rows) {
    weight += by_row_[row].weight;
    sum += by_row_[row].weight * (by_row_[row].value - origin);
  }
  return origin + sum / weight;
}

void NodeTargets::set_values(const std::vector<const Node*>& leaves, Tree& tree) const {
  const size_t n_outputs = tree.n_outputs = targets_.n_outputs;
  tree.covers.reserve(leaves.size());
  if (targets_.classes != nullptr) return set_class_shares(leaves, tree);
  tree.values.resize(leaves.size() * n_outputs);
  double* mean = tree.values.data();
  for (const Node* leaf : leaves) {
    const double* first = targets_.values + leaf->rows[0] * n_outputs;
    double total = 0;
    for (Row row : leaf->rows) {
      total += by_row_[row].weight;
      for (size_t k = 0; k < n_outputs; ++k) {
        mean[k] += by_row_[row].weight * (targets_.values[row * n_outputs + k] - first[k]);
      }
    }
    for (size_t k = 0; k < n_outputs; ++k) mean[k] = first[k] + mean[k] / total;
    tree.covers.push_back(static_cast<float>(total));
    mean += n_outputs;
  }
}

void NodeTargets::set_class_shares(const std::vector<const Node*>& leaves, Tree& tree) const {
  const size_t n_classes = targets_.n_outputs;
  std::vector<uint32_t> pure_row(n_classes, UINT32_MAX);
  tree.value_rows.reserve(leaves.size());
  for (const Node* leaf : leaves) {
    const int32_t first = targets_.classes[leaf->rows[0]];
    double total = 0;
    bool pure = true;
    for (Row row : leaf->rows) {
      total += by_row_[row].weight;
      pure &= by_row_[row].value == first;
    }
    tree.covers.push_back(static_cast<float>(total));
    if (pure && pure_row[first] != UINT32_MAX) {
      tree.value_rows.push_back(pure_row[first]);
      continue;
    }
    const size_t start = tree.values.size();
    tree.value_rows.push_back(static_cast<uint32_t>(start / n_classes));
    if (pure) pure_row[first] = tree.value_rows.back();
    tree.values.resize(start + n_classes);
    for (Row row : leaf->rows) tree.values[start + targets_.classes[row]] += by_row_[row].weight;
    for (size_t k = 0; k < n_classes; ++k) tree.values[start + k] /= total;
  }
  tree.values.shrink_to_fit();
}

}  // namespace covey
