#pragma once

#include <functional>
#include <vector>

#include "core/error.hpp"
#include "core/progress.hpp"
#include "solvers/reference/differences/discrete_equations.hpp"
#include "solvers/reference/imex.hpp"

namespace residua::differences {

/// The steps shrank to nothing.
class BlowUp : public SolveFailure {
 public:
  BlowUp(Stop stop, double time) : SolveFailure(std::move(stop)), time_(time) {}
  double time() const { return time_; }

 private:
  double time_;
};

/// Advances F(t, w, w') = 0 from `w` at times[0] with PETSc's TS, and calls `observe` at each of
/// the increasing `times`, the first included. Rows without a rate must hold at the start, and
/// determine the components that have none. The method is the implicit half of Kennedy and
/// Carpenter's pair of order 5(4), which is L-stable and stiffly accurate, unless PETSc's options
/// choose another.
///
/// Returns the longest step taken before each time. `longest`, unless empty, limits those steps.
/// Throws BlowUp, or SolveFailure if the steps run out.
std::vector<double> march(DiscreteEquations& equations, Vec w, const std::vector<double>& times,
                          const StepControl& control, const std::vector<double>& longest,
                          const std::function<void(Vec w)>& observe, const Progress& progress);

}  // namespace residua::differences
