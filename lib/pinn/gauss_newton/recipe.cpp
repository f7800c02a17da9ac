// Without a [model], the solver tries the depths 3 and 6, whose errors can differ by a factor of 30
// and more. A problem on one axis takes 3. A window of the march doubles while its network can
// follow, but also ends once a field has grown twentyfold, or waves have grown by a few e-foldings.

#include "pinn/gauss_newton/recipe.hpp"

#include <algorithm>
#include <array>

#include "pinn/recipe.hpp"

namespace residua {

bool names_a_network(const Settings& model) {
  constexpr std::array naming_keys{"kind", "width", "depth", "fourier_features"};
  return std::ranges::any_of(naming_keys, [&](const char* key) { return model.has(key); });
}

std::optional<Network> read_given_model(const Problem& problem, const Settings& root) {
  if (!names_a_network(root.table("model"))) return std::nullopt;
  return read_model(problem, root);
}

GaussNewtonRecipe read_gauss_newton_recipe(const Problem& problem, const Settings& root) {
  const Settings train = root.table("train");
  train.choice("method", gauss_newton_name, {gauss_newton_name});
  GaussNewtonRecipe recipe{.model = read_given_model(problem, root),
                           .seed = train.integer("seed", 0, non_negative),
                           .schedule = {.windows = read_windows(problem, root),
                                        .curriculum = read_curriculum(problem, root)}};
  if (train.has("time")) {
    recipe.seconds = train.number("time", 1, positive);
    train.raw("steps");
    train.leave_out("steps");
  } else if (train.has("steps")) {
    recipe.steps = read_steps(train, recipe.schedule);
  }
  // A budget is there to be used, until nothing is left but rounding.
  const bool has_budget = recipe.seconds || recipe.steps;
  recipe.tolerance = train.number("tolerance", has_budget ? 1e-11 : recipe.tolerance, positive);
  return recipe;
}

}  // namespace residua
