#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/value.hpp"

namespace residua {

/// The method for a problem's settings that name none: Gauss-Newton, or for a large [model] the
/// polish. It is native if they name an optimizer, leave the equations out, or lay out an
/// optimizer's run with a fork, a stop or a whole schedule.
std::string best_method(const Value& given);

/// The settings with `best_method` filled in, unless they name one, and `with_optimizer_settings`.
Value with_best_recipe(Value given);

bool names_gauss_newton(const Value& given);

/// Without the table `[for_optimizers]`, which lies beneath all other settings unless the method is
/// Gauss-Newton.
Value with_optimizer_settings(Value given);

/// Whether a key, such as "train.lr" or "soap.b1", means nothing to Gauss-Newton.
bool is_for_optimizers(std::string_view key);

/// The keys and tables among a problem's settings that mean nothing to Gauss-Newton.
std::vector<std::string> keys_for_optimizers(const Value& given);

}  // namespace residua
