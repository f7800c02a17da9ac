#pragma once

#include <memory>
#include <optional>

#include "core/settings.hpp"
#include "equation/problem.hpp"
#include "nets/network.hpp"
#include "pinn/schedule.hpp"

namespace residua {

inline constexpr const char* gauss_newton_name = "gauss-newton";

struct StartingNetworks;

/// What a user has said of a Gauss-Newton run. The solver chooses all else.
struct GaussNewtonRecipe {
  /// The user's `[model]`, which is neither chosen nor grown.
  std::optional<Network> model{};
  int64_t seed = 0;
  /// The run ends when its estimated error is below this.
  double tolerance = 1e-6;
  /// The budget, if there is one. Without it the run also ends on a stall, or at `work_cap`.
  std::optional<int64_t> steps{};
  std::optional<double> seconds{};
  /// A window ends wherever one of these does, and perhaps between.
  Schedule schedule{};
  /// Those of another run, if this one starts from them.
  std::shared_ptr<const StartingNetworks> start{};
};

/// Reads `[model]` if it names a network, and the keys of `[train]` and `[windows]` that apply.
GaussNewtonRecipe read_gauss_newton_recipe(const Problem& problem, const Settings& root);

/// Whether a `[model]` table says what the network is, and not only how it is scaled.
bool names_a_network(const Settings& model);

/// Such a `[model]` alone.
std::optional<Network> read_given_model(const Problem& problem, const Settings& root);

}  // namespace residua
