// Grows the trees of one round, a class each, on a thread each. They then never wait for another.
#pragma once

#include <memory>
#include <vector>

#include "gradient/gradient_grower.hpp"

namespace covey {

class SideBySide {
 public:
  SideBySide(const GradientGrower& model, Pool& pool)
      : model_(model), pool_(pool), workers_(pool.size()) {
    require(model.is_of_whole_table(), "Shards must grow their trees in step.");
  }

  SideBySide(const SideBySide&) = delete;

  size_t n_rows() const { return model_.n_rows(); }

  // Grows a tree for each seed, and adds it to its scores. The arrays are (trees, rows).
  std::vector<Tree> add_round(Derivatives derivatives, Rows sample, double rate,
                              const std::vector<uint64_t>& seeds, double care, double* scores) {
    std::vector<Tree> trees(seeds.size());
    pool_.run(seeds.size(), [&, n = n_rows()](size_t index, int thread) {
      if (!workers_[thread]) workers_[thread] = std::make_unique<Worker>(model_);
      uint32_t* leaves = workers_[thread]->leaves.data();
      const Derivatives own{derivatives.gradients + index * n, derivatives.hessians + index * n};
      trees[index] = workers_[thread]->grower.grow(own, sample, rate, seeds[index], care, leaves);
      add_looked_up(trees[index].values.data(), leaves, n, scores + index * n);
    });
    return trees;
  }

 private:
  struct Worker {
    explicit Worker(const GradientGrower& model) : grower(model, alone), leaves(model.n_rows()) {}

    Pool alone{1};
    GradientGrower grower;
    Buffer<uint32_t> leaves;
  };

  const GradientGrower& model_;
  Pool& pool_;
  std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace covey
