#pragma once

#include <string>
#include <vector>

#include "equation/problem.hpp"

namespace residua {

/// How well [exact] satisfies one residual.
struct Mismatch {
  std::string name{};
  /// The residual's RMS over that of its terms: about 1e-16 if it holds, about 1 if it is plainly
  /// wrong, and NaN if it is not finite somewhere.
  double share = 0;
  std::string worst_at{};  ///< "t = 0.5, x = 1".
  /// A term whose sign, if flipped, would make the residual vanish. Empty if there is none.
  std::string flipped{};
};

struct ExactTrial {
  /// For each equation and condition, those that a transform imposes included, and for each
  /// periodic axis.
  std::vector<Mismatch> mismatches{};
  /// The learned parameters that [exact] does not name, at the values which suit it best.
  Parameters fitted{};

  /// A sentence for each residual that is missed by more than `tolerance`, or, if that is above
  /// rounding, by a flipped sign.
  std::vector<std::string> faults(double tolerance) const;
};

/// Below this share, a mismatch is rounding.
inline constexpr double exact_rounding = 1e-9;
/// Up to this share, it is by default put down to rounded constants or a truncated series.
inline constexpr double exact_tolerance = 1e-3;

/// Puts [exact], which the problem must have, into its residuals. Throws ExpressionError if the
/// derivatives are too large.
ExactTrial try_exact(const Problem& problem);

}  // namespace residua
