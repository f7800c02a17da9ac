#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/progress.hpp"
#include "core/tensor.hpp"

namespace residua {

/// The system w' = L w + N(t, w) in n real unknowns, where L is constant, block diagonal and may be
/// stiff.
class SemilinearSystem {
 public:
  virtual ~SemilinearSystem() = default;

  /// The diagonal blocks of L. Shape: [n / b, b, b], float64.
  virtual Tensor linear_blocks() const = 0;

  /// N(t, w). Sizes: n -> n.
  virtual void rest(double t, std::span<const double> w, std::span<double> rate) = 0;
};

struct StepControl {
  /// The error allowed in one step, relative to the largest |w| so far.
  double tolerance = 1e-8;
  int64_t max_steps = 100'000;
  /// Each refinement quarters the tolerances and halves the first step, those of PETSc's options
  /// included. So two refinements differ in their steps whatever the options say.
  int refinement = 0;
};

/// Integrates from w(times[0]) = start with PETSc's TS, and calls `observe` at each of the
/// increasing `times`, the first included. The method is Kennedy and Carpenter's adaptive additive
/// Runge-Kutta pair of order 5(4), implicit in L, unless PETSc's options choose another.
///
/// Needs a live Runtime. Throws SolveFailure if the solution blows up or the steps run out.
void integrate(SemilinearSystem& system, const std::vector<double>& start,
               const std::vector<double>& times, const StepControl& control,
               const std::function<void(std::span<const double> w)>& observe,
               const Progress& progress);

}  // namespace residua
