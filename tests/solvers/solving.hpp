#pragma once
// What the tests that solve problem files share.

#include "io/toml.hpp"
#include "solvers/reference/sampled_solution.hpp"
#include "tests/solvers/runtime.hpp"

namespace residua {

inline Problem problem_of(const char* base, const std::string& changes) {
  Value settings = parse_toml(base, "base.toml");
  settings.merge(parse_toml(changes, "changes.toml"));
  return read_problem(Settings(settings));
}

inline Tensor on_grid(const Problem& problem, const Expression& expression) {
  const Tensor points = grid_points(grid_coordinates(problem));
  return Program({expression}, problem.parameters)(points, {})[0].reshape(problem.grid);
}

/// Against [exact], which no solver reads.
inline double error_of(const Problem& problem, const SampledSolution& solution) {
  std::vector<Tensor> exact;
  exact.reserve(problem.exact.size());
  for (const Expression& field : problem.exact) exact.push_back(on_grid(problem, field));
  const Tensor expected = at::stack(exact);
  return ((at::stack(solution.fields) - expected).norm() / expected.norm()).item<double>();
}

}  // namespace residua
