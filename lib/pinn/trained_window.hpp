#pragma once

#include <vector>

#include "equation/jump_conditions.hpp"
#include "equation/trained_form.hpp"
#include "pinn/schedule.hpp"
#include "pinn/structure.hpp"

namespace residua {

/// A network that stands for a problem's fields over an interval of its first axis.
struct TrainedWindow {
  double start;
  double end;
  Network network;
  Tensor theta;  ///< Shape: [P].
  OutputScales scales;
  std::shared_ptr<const Structure> structure = no_structure();
  /// Where there are several regions, these take the place of `scales`, by output of the network.
  OutputScales region_scales{};

  int regions() const { return structure->regions.map.count(); }
  const OutputScales& output_scales() const { return regions() > 1 ? region_scales : scales; }
  /// An expression `through_network`, with each region's own outputs.
  Expression in_outputs(const Expression& expression, const Problem& problem) const;
  /// A problem `split_by_regions` and `as_trained`.
  SplitProblem trained(const Problem& problem) const;

  /// The problem's axes, with the first cut down to this window.
  std::vector<Axis> axes_of(const Problem& problem) const;
  /// Expressions in the problem's fields, on theta's device. Shapes: [n, axes], on the CPU -> [E,
  /// n].
  Tensor values(const std::vector<Expression>& expressions, const Problem& problem,
                const Tensor& points) const;
};

/// The first of some equal windows, one for each of `thetas`, with the problem's own sizes.
std::vector<TrainedWindow> equal_windows(const Problem& problem, const Windows& windows,
                                         const Network& first, const std::vector<Tensor>& thetas);

/// The time before which each window holds, as `windows_at` has it.
std::vector<double> window_ends(const std::vector<TrainedWindow>& windows);

/// In a model of several regions, points move this share of the way to the first probe point, so
/// that none lies on an interface, where its branches and its region may disagree.
inline constexpr double interface_shift = 1e-12;

/// The window to which each time belongs, or their count for a time from the last one's end on. A
/// time that is a window's start but for rounding, even to float32, belongs to that window.
/// Shapes: [n], float64 -> [n], int64.
Tensor windows_at(const std::vector<TrainedWindow>& windows, const Tensor& times);

/// Expressions at any points, each from its own window or else the nearest.
/// Shapes: [n, axes] -> [E, n], both float64 on the CPU.
Tensor piecewise_values(const std::vector<TrainedWindow>& windows,
                        const std::vector<Expression>& expressions, const Problem& problem,
                        const Tensor& points);

/// Each of a problem's fields as an expression.
std::vector<Expression> field_expressions(const Problem& problem);

}  // namespace residua
