#include "jobs/training/scorer.hpp"

#include "equation/trained_form.hpp"
#include "jobs/reference/solution_points.hpp"

namespace residua {
namespace {

std::vector<Expression> scored_expressions(const Problem& problem) {
  std::vector<Expression> expressions;
  expressions.reserve(problem.scores.size());
  for (const Score& score : problem.scores) {
    expressions.push_back(through_network(score.expression, problem));
  }
  return expressions;
}

}  // namespace

Scorer::Scorer(const Problem& problem, const GridSolution& reference, at::TensorOptions options)
    : readout_(scored_expressions(problem), problem.parameters),
      points_(upload(points_of(reference), options)),
      expected_(
          upload(at::stack(values_of(reference.scores)).flatten(1), options.dtype(at::kDouble))) {}

std::vector<double> Scorer::errors(const Weights& weights) const {
  const Tensor gaps = squared_gaps(weights);
  const Tensor sizes = squared_sizes();
  return read_back(at::cat({(gaps.sum() / sizes.sum()).view(1), gaps / sizes}).sqrt());
}

Tensor Scorer::squared_gaps(const Weights& weights) const {
  return (readout_.values(weights, points_) - expected_).square().sum(1);
}

Tensor Scorer::squared_sizes() const { return expected_.square().sum(1); }

}  // namespace residua
