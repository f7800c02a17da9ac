#include "pinn/assessment/verdict.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <optional>

#include "core/error.hpp"
#include "equation/conditions.hpp"
#include "equation/probe.hpp"
#include "equation/solvability.hpp"
#include "equation/viscosity.hpp"

namespace residua {
namespace {

bool is_linear_problem(const Problem& problem) {
  return std::ranges::all_of(problem.families, is_linear, &Family::residual);
}

/// The time before which windows pile up while the fields grow by orders of magnitude.
std::optional<double> blow_up_time(const Problem& problem,
                                   const std::vector<TrainedWindow>& windows) {
  const auto length = [](const TrainedWindow& window) { return window.end - window.start; };
  const auto magnitude = [&](const TrainedWindow& window) {
    return root_mean_square(window.values(field_expressions(problem), problem,
                                          Place(problem).within(window.axes_of(problem)).probes()));
  };
  const TrainedWindow& shortest = *std::ranges::min_element(windows, {}, length);
  const bool blows_up = length(shortest) < 1e-4 * (shortest.start - windows.front().start) &&
                        magnitude(shortest) > 1e3 * magnitude(windows.front());
  return blows_up ? std::optional(shortest.end) : std::nullopt;
}

std::optional<std::string> why_unsolvable(const Problem& problem,
                                          const std::vector<TrainedWindow>& windows,
                                          const Assessment& found) {
  if (found.training_error < converged_below) return std::nullopt;
  if (auto imbalance = flux_imbalance(problem)) return imbalance;
  // By Fredholm's alternative. Beyond a fold, the least residual is where the problem is singular.
  const bool is_singular =
      found.has_null_mode || (found.amplification > 1e3 && !is_linear_problem(problem));
  if (is_singular && (found.has_null_mode ? found.persistent.size : found.residual) > 1e-2) {
    return "no solution exists near these fields: the problem is singular there, and its residual "
           "stays large\n  fix: check the conditions, and whether a parameter is at a resonance or "
           "beyond the last value that has a solution";
  }
  if (const std::optional<double> time = blow_up_time(problem, windows)) {
    return std::format(
        "no solution exists beyond {0} = {1:.4g}, where the fields blow up\n  fix: check the signs "
        "of the equations, or end {0} before that",
        problem.axes.front().name, *time);
  }
  return std::nullopt;
}

std::string why_not_unique(const Problem& problem, const Assessment& found) {
  const std::string evidence =
      found.has_null_mode ? "the fields can change and leave every residual as it is"
                          : std::format("two starts ended {:.0e} apart, each with small residuals",
                                        found.disagreement);
  const std::string remedy =
      !omissions(problem).empty()  ? "add the conditions that `check` asks for"
      : is_solved_by_zero(problem) ? "zero is one too; fix the size with a further condition"
                                   : "add a condition or an observation that tells them apart";
  return std::format("the solution is not unique: {}\n  fix: {}", evidence, remedy);
}

std::string why_undetermined(const ParameterErrors& parameters) {
  const std::string names = join(parameters.undetermined);
  if (parameters.undetermined.size() == 1) {
    return std::format(
        "the data cannot determine {}\n  fix: give it a value, or observe what depends on it",
        names);
  }
  return std::format(
      "the data cannot determine {} separately{}\n  fix: give one of them a value, or add "
      "observations that tell them apart",
      names, parameters.combination ? ", but only " + *parameters.combination : "");
}

std::string why_spread(const Problem& problem, const Assessment& found) {
  if (!is_conservative(problem)) {
    return "shocks form, and the equations do not say how fast they move\n  fix: write each as a "
           "conservation law, such as diff(h*u, t) + diff(h*u^2 + g*h^2/2, x)";
  }
  return std::format(
      "shocks and jumps are spread by a little viscosity, which leaves an estimated error of "
      "{:.0e}, most of it beside them\n  fix: a longer --time sharpens them, and `residua "
      "reference` needs no viscosity",
      found.viscous_error);
}

std::string why_inexact(const Assessment& found, const std::string& ending) {
  const std::string error = std::format("an estimated error of {:.0e}", found.error());
  if (found.noise_error > found.training_error) {
    return std::format(
        "the scatter of the observations about the fields leaves {}\n  fix: add observations; if "
        "the misfit is above their noise, check the equations and the guesses",
        error);
  }
  if (ending == "tolerance") {
    return std::format("the tolerance allowed {}\n  fix: lower --tolerance", error);
  }
  if (ending.empty()) {
    return std::format(
        "training ended with {}\n  fix: give more --steps, or name no optimizer, method or "
        "network, which leaves them to the default solver",
        error);
  }
  if (ending == "budget") {
    return std::format("the budget was spent with {}\n  fix: give a larger one, or none", error);
  }
  const bool is_stuck = found.persistent.size > converged_below;
  return std::format(
      "training {} with {}{}\n  fix: {}", ending == "work" ? "reached its cap on work" : "stalled",
      error, is_stuck ? ", and no small change meets `" + found.persistent.family + "`" : "",
      is_stuck ? "check that the conditions agree with the equations and one another, or there is "
                 "no solution; a thin layer "
                 "or a strong nonlinearity may need train.curriculum"
               : "give a longer --time, or another --seed");
}

}  // namespace

Verdict judge(const Problem& problem, const std::vector<TrainedWindow>& windows,
              const Assessment& assessment, const std::string& ending) {
  const double error = assessment.error();
  // A linear problem's fields are then on their way to zero, if their error is of their own size.
  const bool is_vanishing = error > failed_above && is_linear_problem(problem);
  if ((assessment.is_zero || is_vanishing) && is_solved_by_zero(problem)) {
    return {"failed",
            {std::format("only the zero solution was found, which satisfies every equation and "
                         "condition\n  fix: {}",
                         remedy_for_zero)}};
  }
  if (const std::optional<std::string> cause = why_unsolvable(problem, windows, assessment)) {
    return {"failed", {*cause}};
  }
  std::vector<std::string> warnings;
  if (assessment.has_null_mode || assessment.disagreement > 0) {
    warnings.push_back(why_not_unique(problem, assessment));
  }
  if (std::hypot(assessment.training_error, assessment.noise_error) >= converged_below) {
    warnings.push_back(why_inexact(assessment, ending));
  }
  if (assessment.viscous_error >= converged_below) {
    warnings.push_back(why_spread(problem, assessment));
  }
  if (!assessment.parameters.undetermined.empty()) {
    warnings.push_back(why_undetermined(assessment.parameters));
  }
  return {error > failed_above ? "failed" : warnings.empty() ? "converged" : "doubtful", warnings};
}

}  // namespace residua
