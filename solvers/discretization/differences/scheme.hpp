#pragma once

#include <map>
#include <optional>
#include <vector>

#include "solvers/discretization/data_scales.hpp"
#include "solvers/discretization/differences/side_conditions.hpp"
#include "solvers/discretization/differences/unknowns.hpp"

namespace residua::differences {

/// What one component's row holds, at every node or in one layer.
struct Rule {
  int component = 0;
  Expression residual{};
  std::optional<Layer> rows{};   ///< None: at every node.
  std::optional<Layer> place{};  ///< Where it is evaluated. None: at the row's own node.
  /// Of a jump condition: where it is evaluated again, and subtracted.
  std::optional<Layer> across{};
  bool adds_rate = false;  ///< Whether the row is the component's own rate plus `residual`.
};

/// By a problem's axis, the places at which its grid must have pieces that end.
using Cuts = std::map<int, std::vector<double>>;

/// A problem as one equation per component and node, for a mesh of any size. In each list of rules,
/// a later one overrides an earlier one.
struct Scheme {
  std::vector<Axis> axes{};
  Parameters parameters{};  ///< The problem's, and a spacing of one along each axis of the mesh.
  Unknowns unknowns{};
  /// F(t, w, w') = 0, or F(w) = 0 if steady. Side conditions are rows of F.
  std::vector<Rule> rules{};
  /// If it marches: [initial] in each row that has a rate, and F in the others.
  std::vector<Rule> start{};
  /// Simpler equations, whose solution is a first guess for `start`, or else for `rules`.
  std::vector<Rule> guess{};
  /// Given values that the rules read as further coordinates, after the axes. They tie the scheme
  /// to the mesh of the problem's own grid. Shape: [grid, k], or undefined.
  Tensor columns{};
  /// A grid with cuts has both ends of a periodic axis, and may be uneven.
  Cuts cuts{};
};

/// For an even grid. Throws NotCovered, also for a problem that is under- or over-determined by its
/// count of equations and conditions, or whose fluxes jump. It compiles the rules once, so that a
/// solve meets no constant that is not a number.
Scheme make_scheme(const Problem& problem, const Tensor& columns = {});

/// Along each axis of space that has planes, narrow stretches, or periodic ends that differ.
Cuts wanted_cuts(const Problem& problem, const DataScales& scales);

/// As `make_scheme`, for a grid that is fitted to the problem's data. It keeps the `wanted` cuts
/// along every axis that can take them.
Scheme fitted_scheme(const Problem& problem, const Cuts& wanted, const Tensor& columns = {});

/// An even grid over these axes, but fitted along those that have cuts or narrow stretches, with
/// `least` cells in each piece.
BoxGrid fitted_grid(BoxGrid even, const std::vector<int>& axes, const Cuts& cuts,
                    const DataScales& scales, int64_t least);

/// The parameter that stands in a rule for the mesh's spacing along one of the problem's axes.
std::string spacing_parameter(int axis);
/// With each of those set for a grid.
Parameters with_spacings(Parameters parameters, const Unknowns& unknowns, const BoxGrid& grid);

}  // namespace residua::differences
