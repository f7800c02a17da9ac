#pragma once

#include "core/settings.hpp"

namespace residua {

/// The grids on which a periodic 1D equation is predicted and ranked.
struct TrajectoryGrids {
  struct Defaults {
    int64_t points;
    int64_t frames;
    int64_t substeps;
    int64_t task_factor;  ///< Task points for each of the models' points.
    int64_t top_mode;     ///< Of the inputs, which any grid must resolve.
  };

  /// Throws InputError.
  TrajectoryGrids(const Settings& table, const Defaults& usual)
      : points(table.integer("points", usual.points,
                             {.min = static_cast<double>(2 * usual.top_mode + 1), .max = 4096})),
        frames(table.integer("frames", usual.frames, {.min = 2, .max = 1024})),
        substeps(table.integer("substeps", usual.substeps, {.min = 1, .max = 65536})),
        task_points(table.integer("task_points", usual.task_factor * points,
                                  {.min = static_cast<double>(points), .max = 65536})) {}

  int64_t points;
  int64_t frames;
  int64_t substeps;
  int64_t task_points;

  /// Those of a library on these grids.
  Value attributes(const std::string& physics, double length, double duration) const {
    return Value::Table{{"physics", physics},
                        {"length", length},
                        {"duration", duration},
                        {"substeps", substeps},
                        {"task_points", task_points}};
  }
};

}  // namespace residua
