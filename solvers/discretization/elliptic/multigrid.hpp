#pragma once

#include <vector>

#include "solvers/discretization/elliptic/equation.hpp"

namespace residua {

/// A symmetric positive definite approximation of (A + diag(shift))^-1: one V-cycle of Schaffer's
/// semicoarsening multigrid.
///
/// Each level keeps every second line of constant x, and relaxes by solving whole lines. Its
/// interpolation comes from the operator. So the cycle suits any number of points, any ratio of the
/// spacings and jumps in the coefficient, with no parameter to tune.
class LineMultigrid {
 public:
  /// `shift` is framed and not negative.
  LineMultigrid(const SteadyStencil<double>& stencil, const double* shift);
  ~LineMultigrid();

  /// x ~ (A + diag(shift))^-1 b, on framed fields. The ring of x becomes zero.
  void apply(const double* b, double* x);

 private:
  class Level;
  std::vector<Level> levels_;
};

}  // namespace residua
