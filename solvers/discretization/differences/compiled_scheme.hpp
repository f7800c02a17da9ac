#pragma once

#include <optional>
#include <vector>

#include "solvers/discretization/differences/scheme.hpp"
#include "solvers/discretization/kernel.hpp"

namespace residua::differences {

/// Each kernel takes the values of the rule's derivatives.
struct RuleKernels {
  Kernel residual;
  Kernel slopes;  ///< The residual's partial derivative for each.
  /// Of a row with a rate, where the scheme is explicit: the rate that makes it hold.
  std::optional<Kernel> rate{};
  bool is_algebraic = false;  ///< Whether the row has no rate.
  bool is_linear = true;
};

/// A Scheme's `rules` as kernels, for any grid, any columns, and any parameters that leave the same
/// derivatives active.
struct CompiledScheme {
  /// `free_fields` are determined only up to a constant. Throws std::domain_error as Program does.
  CompiledScheme(Scheme source, const std::vector<int>& free_fields);

  Scheme scheme;
  std::vector<std::vector<Derivative>> named;  ///< By rule.
  std::vector<RuleKernels> kernels;
  std::vector<int> free_components;
  bool is_linear = true;
  /// Whether each row with a rate gives its own component's, from those of earlier components.
  bool is_explicit = false;
};

}  // namespace residua::differences
