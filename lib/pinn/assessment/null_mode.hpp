#pragma once

#include "pinn/assessment/error_equation.hpp"

namespace residua {

/// The change of the fields that the residuals feel least, other than a free constant.
struct WeakestMode {
  /// Its size in the outputs, over that of the residuals which it causes.
  double amplification = 0;
  /// Whether a solution plus this change is a solution too, as nearly as can be told.
  bool is_null = false;
  /// The error equation's solution without its part along the mode. Shape: [P].
  Tensor rest_of_solution{};
};

/// By inverse iteration. `problem` is the one that the user wrote.
WeakestMode weakest_mode(const Problem& problem, const ErrorEquation& equation,
                         RandomStream random);

}  // namespace residua
