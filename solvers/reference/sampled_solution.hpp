#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "equation/problem.hpp"
#include "equation/program.hpp"
#include "io/solution_file.hpp"
#include "solvers/integrators/adaptive_steps.hpp"

namespace residua {

/// A solution on the problem's grid. Each tensor has that grid's shape.
struct SampledSolution {
  std::vector<Tensor> fields{};
  std::vector<Tensor> scores{};

  SampledSolution reshaped(at::IntArrayRef shape) const;
};

struct ConvergedSolution {
  SampledSolution solution{};
  /// From the `relative_distance` to the solution at half the resolution.
  double estimated_error = 0;
  /// If defined, the solution is given at these points, and not on the grid. Shape: [n, axes].
  Tensor points{};
  std::vector<NamedTensor> elements{};  ///< As in a GridSolution.
};

/// |a - b| / |a| over the stacked fields or over the stacked scores, whichever is larger. Zero if
/// the two are equal, and NaN if either is not finite.
double relative_distance(const SampledSolution& a, const SampledSolution& b);

/// What a reference reports of a problem: its fields and scores, on its grid.
class GridOutputs {
 public:
  /// One of the `derivatives` on the grid at one of its times, from the state there.
  using Sample = std::function<Tensor(const Derivative& derivative, double t, const Tensor& w)>;

  explicit GridOutputs(Problem problem);

  const Problem& problem() const { return problem_; }
  const DataScales& scales() const { return scales_; }
  /// With the stretches of time in which the data need short steps.
  StepControl fitted(StepControl control) const;

  /// Those that the fields and scores name.
  const std::vector<Derivative>& derivatives() const { return program_.derivatives(); }
  /// Throws NotCovered unless a solver's state gives each of them.
  void require(const std::function<bool(const Derivative&)>& is_known) const;

  /// A derivative on the grid at the first time, if [initial] gives it outright. A grid's own first
  /// state is a poor copy of one that has a kink or disagrees with the sides. Shape: [points].
  std::optional<Tensor> initial_slice(const Derivative& derivative) const;
  /// The same at other points of that time. Shapes: [n, axes] -> [n].
  std::optional<Tensor> initial_slice(const Derivative& derivative, const Tensor& points) const;

  /// `values` holds each of the derivatives, in the grid's shape or flattened.
  SampledSolution from(std::vector<Tensor> values) const;
  /// The same at other points. Shapes: [n, axes], [n] each -> [n] each.
  SampledSolution at_points(const Tensor& points, const std::vector<Tensor>& values) const;

  /// Integrates a system over the grid's times. `steps`, unless null, gets what `integrate`
  /// returns.
  SampledSolution follow(DiscreteSystem& system, const Tensor& start, const StepControl& control,
                         const Sample& sample, const Progress& progress,
                         std::vector<double>* steps = nullptr) const;

 private:
  Problem problem_;
  Program program_;
  DataScales scales_;
};

}  // namespace residua
