#pragma once

#include <string>
#include <vector>

#include "equation/exact.hpp"

namespace residua {

/// What can be told of a problem without training it. Each message ends in a line with its remedy.
struct Review {
  std::vector<std::string> warnings{};
  /// A sentence on the fields that have one, or empty. That is no fault.
  std::string free_constants{};
  /// Why [exact] does not solve the problem. Empty if it does, or if there is none.
  std::string failure{};
  /// Without mismatches if there is no [exact], or if it could not be tried.
  ExactTrial exact{};
};

/// `tolerance` is the mismatch that [exact] may have.
Review review_problem(const Problem& problem, double tolerance = exact_tolerance);

}  // namespace residua
