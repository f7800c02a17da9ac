#pragma once

#include "equation/problem.hpp"
#include "jobs/figures/scene.hpp"

namespace residua {

/// A problem's sides, each named with its conditions, the pieces that have none, and its regions.
/// A box that has no two or three axes in space is seen along all but its first two axes.
Scene scene_of_domain(const Problem& problem);

/// A scene without views, which has the outline of the problem's shape, if any.
Scene outlined_scene(const Problem& problem);

}  // namespace residua
