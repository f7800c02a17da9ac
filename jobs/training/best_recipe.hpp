#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/value.hpp"

namespace residua {

/// A problem's settings with `train.method` filled in. If they name neither an optimizer nor a
/// method, that is Gauss-Newton, unless they leave the equations out, or lay out an optimizer's run
/// with a fork, a stop or a whole schedule. Otherwise it is native. Then `with_optimizer_settings`.
Value with_best_recipe(Value given);

bool names_gauss_newton(const Value& given);

/// Without the table `[for_optimizers]`, which lies beneath all other settings unless the method is
/// Gauss-Newton.
Value with_optimizer_settings(Value given);

/// Whether a key, such as "train.lr" or "soap.b1", means nothing to Gauss-Newton.
bool is_for_optimizers(std::string_view key);

/// Those of a problem's settings.
std::vector<std::string> keys_for_optimizers(const Value& given);

}  // namespace residua
