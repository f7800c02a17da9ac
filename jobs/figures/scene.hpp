#pragma once
// The numbers that analysis/figures/plot.py draws.

#include <optional>
#include <string>
#include <vector>

#include "io/solution_file.hpp"
#include "jobs/prediction/quantities.hpp"

namespace residua {

/// One quantity's panels.
struct View {
  std::string name{};
  /// "field"; "residual"; "streamlines", whose fields are two components; or "cut".
  std::string style = "field";
  /// Its fields are the values, and then a reference's if that is known at the same points.
  GridSolution shown{};
  /// The axes along which it is held.
  std::vector<std::string> held{};
  /// Both again, where the reference is known at scattered points instead.
  std::optional<GridSolution> samples{};
};

/// A named part of a domain, as segments or triangles. Shape: [n, 2 or 3 corners, coordinates].
struct Patch {
  std::string name{};
  /// "outline"; "side"; "bare", which has no condition; "region"; or "cut".
  std::string style{};
  Tensor simplices{};
};

struct Scene {
  std::vector<std::string> axes{};  ///< The problem's.
  std::vector<View> views{};
  std::vector<std::string> patch_axes{};  ///< Those of the patches' coordinates.
  std::vector<Patch> patches{};
  bool has_reference = false;
  /// What its user should be told.
  std::vector<std::string> notes{};
};

void write_scene(const Path& path, const Scene& scene);

}  // namespace residua
