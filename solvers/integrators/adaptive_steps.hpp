#pragma once

#include <functional>
#include <vector>

#include "core/progress.hpp"
#include "solvers/discretization/data_scales.hpp"
#include "solvers/integrators/newton.hpp"

namespace residua {

struct StepControl {
  /// The error allowed in one step, relative to the largest |w| so far.
  double tolerance = 1e-8;
  int64_t max_steps = 100'000;
  /// Each refinement quarters the tolerance and halves the first step, those of PETSc's options
  /// included. So two refinements differ in their steps whatever the options say.
  int refinement = 0;
  /// Unless empty, the longest step allowed before each of the times.
  std::vector<double> longest{};
  /// No step passes the start of one of these stretches of time, or exceeds its length within it.
  std::vector<NarrowStretch> stretches{};
  SolveLabel label{};

  /// The time, up to `target`, that a step from t may reach, and the longest step on the way.
  std::pair<double, double> limits_from(double t, double target) const;
};

/// The steps shrank to nothing.
class BlowUp : public SolveFailure {
 public:
  BlowUp(Stop stop, double time) : SolveFailure(std::move(stop)), time_(time) {}
  double time() const { return time_; }

 private:
  double time_;
};

/// Advances a system from w(times[0]) = start with PETSc's TS, and calls `observe` at each of the
/// increasing `times`, the first included. Rows without a rate must hold at the start, and
/// determine the components that have none.
///
/// Unless PETSc's options choose another, the method is Kennedy and Carpenter's adaptive pair of
/// order 5(4). It is explicit in the N of a SemilinearSystem, and all else takes its implicit half,
/// which is L-stable and stiffly accurate.
///
/// Returns the longest step taken before each time. Needs a live Runtime, and is collective. Throws
/// BlowUp, or SolveFailure if the steps run out.
std::vector<double> integrate(DiscreteSystem& system, const Tensor& start,
                              const std::vector<double>& times, const StepControl& control,
                              const std::function<void(double t, const Tensor& w)>& observe,
                              const Progress& progress);

}  // namespace residua
