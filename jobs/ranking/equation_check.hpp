#pragma once

#include <string>
#include <vector>

#include "jobs/ranking/true_solutions.hpp"

namespace residua {

/// A known solution beside the solution of the declared equation. Distances are in the task norm,
/// relative to the larger of the two.
struct EquationTrial {
  int64_t index = 0;
  double mismatch = 0;    ///< Between the two; NaN if the solve failed.
  double best_model = 0;  ///< From the known solution to the nearest model; NaN if none is finite.
  std::string failure{};
};

/// Solves up to `most` of the cases whose solution is known, spread evenly over them, passing over
/// any with non-finite inputs or truth. The library has passed `check_inputs`.
std::vector<EquationTrial> try_equation(const Library& library, const TrueSolutions& truth,
                                        int64_t most);

}  // namespace residua
