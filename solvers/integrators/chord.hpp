#pragma once

#include <cmath>
#include <vector>

#include "solvers/discretization/plain_system.hpp"

namespace residua {

/// Newton's method for a PlainSystem, to a loose tolerance. It keeps a Jacobian while that
/// converges quickly, and shortens a step until the next one is shorter, as Deuflhard does.
class ChordMethod {
 public:
  /// The system must outlive it.
  explicit ChordMethod(PlainSystem& system);

  /// Moves w to within `tolerance` of a zero of F(t, w, shift (w - base)), or as near as rounding
  /// allows. Without a base, w' is zero. Returns false if that fails.
  bool solve(Values w, double tolerance, double t = 0, double shift = 0, ConstValues base = {});

  /// Whether the last solve failed at a singular Jacobian.
  bool is_singular() const { return is_singular_; }

 private:
  PlainInstant instant_at(ConstValues w);
  bool renew_jacobian(ConstValues w);
  /// step = J^-1 F(w). Returns its norm, or NaN.
  double step_from(ConstValues w, Values step);

  PlainSystem& system_;
  double t_ = 0;
  double shift_ = 0;
  ConstValues base_;
  double linearised_shift_ = NAN;
  bool is_singular_ = false;
  double contraction_ = 1;  // Of late.
  std::vector<double> rate_;
  std::vector<double> residual_;
  std::vector<double> step_;
  std::vector<double> trial_;
  std::vector<double> next_step_;
};

}  // namespace residua
