#pragma once

#include <optional>
#include <vector>

#include "equation/problem.hpp"
#include "solvers/discretization/kernel.hpp"

namespace residua {

/// A ConservationLaw as the kernels of a VolumeScheme, for any grid and any parameters that are
/// zero where the problem's are. Each takes the m fields first. Its coordinates are the problem's,
/// then the bed's slope along each axis of space, and then the `columns`.
///
/// A law has a bed B if, for a fluid at rest, an equation reads P(h)_a + P'(h) B_a = 0, as shallow
/// water's does with P = g h^2 / 2. That source is then kept apart, so that it can balance the
/// flux.
struct CompiledLaw {
  /// As ConservationLaw.
  explicit CompiledLaw(const Problem& problem, int known = 0);

  /// What a side gives of one field.
  struct Wall {
    int side = 0;
    int field = 0;
    Kernel value;
    /// Whether that is zero in a system, which makes a wall for a velocity.
    bool reflects = false;
  };
  struct SpaceAxis {
    Kernel face;  ///< U, F and the waves' speed.
    bool is_periodic = false;
    std::vector<Wall> walls{};
    /// B where a known field gives it, or else B_a. Nothing if the bed is level along this axis.
    std::optional<Kernel> bed{};
    bool gives_bed_slope = false;
  };

  int fields = 0;
  double start = 0;
  std::vector<Derivative> columns;  ///< Of the known fields.
  std::vector<SpaceAxis> axes;
  std::optional<Kernel> initial;
  std::optional<Kernel> conserved;
  /// The change that Newton's method subtracts from w. It also takes the m values of U.
  std::optional<Kernel> newton_step;
  /// w_t. It also takes the m slopes along each axis.
  std::optional<Kernel> rate;
  /// S, unless it is zero. It also takes the depth over the bed's mean along each axis.
  std::optional<Kernel> sources;

  bool has_linear_conserved = false;
  bool is_convex = false;
  /// The field h, or a density: the first equation of a system conserves it, and the others are
  /// singular where it vanishes. It is -1 if there is none.
  int depth = -1;
};

}  // namespace residua
