#include "pinn/gauss_newton/starting_networks.hpp"

#include <algorithm>
#include <format>

#include "core/error.hpp"
#include "pinn/gauss_newton/first_guess.hpp"

namespace residua {
namespace {

InputError unfit_start(const std::string& cause, const std::string& remedy = "") {
  return InputError({.cause = "training cannot start from this run: " + cause,
                     .remedy = remedy.empty() ? "train without --from" : remedy});
}

/// "t, x (periodic), Re (a logarithmic range)".
std::string kinds_of_axes(const Problem& problem) {
  std::vector<std::string> kinds = names_of(problem.axes);
  for (std::size_t a = 0; a < kinds.size(); ++a) {
    const Axis& axis = problem.axes[a];
    if (axis.periodic) kinds[a] += " (periodic)";
    if (axis.is_parameter) kinds[a] += axis.logarithmic ? " (a logarithmic range)" : " (a range)";
  }
  return join(kinds);
}

void require_same_inputs_and_outputs(const Problem& problem, const Problem& earlier) {
  if (earlier.fields != problem.fields) {
    throw unfit_start(std::format("its fields are {}, and the problem's {}", join(earlier.fields),
                                  join(problem.fields)));
  }
  if (kinds_of_axes(earlier) != kinds_of_axes(problem)) {
    throw unfit_start(std::format("its axes are {}, and the problem's {}", kinds_of_axes(earlier),
                                  kinds_of_axes(problem)));
  }
  for (int field = 0; field < std::ssize(problem.fields); ++field) {
    if (earlier.transforms.contains(field) == problem.transforms.contains(field)) continue;
    throw unfit_start(
        std::format("only one of the two has a [transform] for {}", problem.fields[field]));
  }
}

/// A window's parameters in another network of the same layers. A learned parameter carries on if
/// its guess and bounds are as they were, and otherwise starts at its guess.
Tensor carried_over(const TrainedWindow& window, const Problem& earlier, const Network& network,
                    const Problem& problem) {
  const Tensor from = window.theta.to(at::kCPU, at::kDouble);
  const Tensor theta = at::zeros({network.layout().size()}, at::kDouble);
  const auto layers = [](const Network& one) {
    return std::span(one.layout().slots())
        .first(one.layout().slots().size() - one.unknowns().size());
  };
  if (!std::ranges::equal(layers(window.network), layers(network), {}, &Slot::shape,
                          &Slot::shape)) {
    throw unfit_start("its network has other layers", "give the [model] that it had");
  }
  const int64_t weights = theta.size(0) - std::ssize(network.unknowns());
  theta.narrow(0, 0, weights).copy_(from.narrow(0, 0, weights));
  for (std::size_t j = 0; j < problem.learned.size(); ++j) {
    const LearnedParameter& own = problem.learned[j];
    const auto same = std::ranges::find(earlier.learned, own.name, &LearnedParameter::name);
    if (same == earlier.learned.end() ||
        std::tie(same->guess, same->min, same->max) != std::tie(own.guess, own.min, own.max)) {
      continue;
    }
    const Slot& unknown = window.network.unknowns()[same - earlier.learned.begin()];
    network.unknowns()[j].of(theta).copy_(unknown.of(from));
  }
  return theta;
}

/// The problem's own, unless that has another number of further inputs.
std::shared_ptr<const Structure> structure_like(const Structure& earlier, const Problem& problem) {
  const auto own = structure_of(problem, is_initial_value_problem(problem));
  const auto outputs = [](const StiffField& one) { return std::tuple(one.region, one.field); };
  if (own->regions.map.count() != earlier.regions.map.count()) {
    throw unfit_start(std::format("its domain has {} regions, and the problem's {}",
                                  earlier.regions.map.count(), own->regions.map.count()));
  }
  if (!std::ranges::equal(own->regions.stiff_fields, earlier.regions.stiff_fields, {}, outputs,
                          outputs)) {
    throw unfit_start("the contrast between its regions differs too much from the problem's");
  }
  return own->inputs.count == earlier.inputs.count ? own : with_inputs_of(earlier, *own);
}

}  // namespace

StartingNetworks starting_networks(const Problem& problem, const GaussNewtonRecipe& recipe,
                                   const Problem& earlier,
                                   const std::vector<TrainedWindow>& windows) {
  require_same_inputs_and_outputs(problem, earlier);
  const Axis& first = problem.axes.front();
  const bool is_marched = is_initial_value_problem(problem);
  if (!is_marched && windows.size() > 1 && recipe.schedule.windows.count != std::ssize(windows)) {
    throw unfit_start(std::format(
        "it has {} windows in time, but this problem is not marched through time", windows.size()));
  }
  if (is_marched && first.min < windows.front().start) {
    throw unfit_start(
        std::format("it starts at t = {:g}, and the problem before that", windows.front().start));
  }
  const int64_t depth = std::ssize(windows.front().network.nodes()) - 1;
  StartingNetworks start{
      .family = {problem, recipe.model, depth, structure_like(*windows.front().structure, problem)},
      .windows = {}};
  for (const TrainedWindow& window : windows) {
    TrainedWindow& own = start.windows.emplace_back(start.family.in_place_of(window));
    own.theta = carried_over(window, earlier, own.network, problem);
    if (is_marched || windows.size() > 1) continue;
    own.network = own.network.with_axis(0, scaled_input(first));
    own.start = first.min;
    own.end = first.max;
  }
  return start;
}

std::vector<Tensor> starting_parameters(const Problem& problem, const Recipe& recipe,
                                        const Problem& earlier,
                                        const std::vector<TrainedWindow>& windows) {
  require_same_inputs_and_outputs(problem, earlier);
  const auto size_in = [](const Problem& one, int field) {
    return one.output_sizes.contains(field) ? one.output_sizes.at(field) : 1;
  };
  const auto& output = std::get<Dense>(recipe.network.nodes().back());
  std::vector<Tensor> thetas;
  thetas.reserve(windows.size());
  for (const TrainedWindow& window : windows) {
    const Tensor& theta =
        thetas.emplace_back(carried_over(window, earlier, recipe.network, problem));
    for (int field = 0; field < std::ssize(problem.fields); ++field) {
      const double ratio = size_in(earlier, field) / size_in(problem, field);
      output.weight.of(theta).select(1, field).mul_(ratio);
      output.bias->of(theta)[field].mul_(ratio);
    }
  }
  return thetas;
}

}  // namespace residua
