#pragma once

#include "core/value.hpp"
#include "io/files.hpp"

namespace residua {

/// A problem's settings with the polish as their method, if they name neither an optimizer nor a
/// method. They stay native if they leave the equations out, or give a fork or a whole schedule:
/// those let a run be extended, and suit native steps. A run that `out` or its checkpoint holds
/// keeps its own choice of the two, and if it has no [sizes], none are estimated.
Value with_best_recipe(Value given, const Path& out = {});

}  // namespace residua
