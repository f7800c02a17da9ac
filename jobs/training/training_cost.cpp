// The constants are fitted to `./run bench costs`.

#include "jobs/training/training_cost.hpp"

#include <algorithm>
#include <cmath>

#include "equation/axes.hpp"
#include "pinn/sampling.hpp"

namespace residua {
namespace {

constexpr double seconds_per_operation = 1 / 60e9;
/// A pointwise pass over one number.
constexpr double seconds_per_entry = 1.2e-9;
/// Calling the small operations of one layer, once.
constexpr double seconds_per_call = 1e-5;

/// Those of a jet that holds the families' derivatives. One equation's highest share a channel.
double jet_channels(std::span<const Family> families) {
  MultiIndex highest{};
  for (const Family& family : families) {
    for (const Derivative& derivative : family.residual.derivatives()) {
      std::ranges::transform(highest, derivative.orders, highest.begin(), std::ranges::max);
    }
  }
  const auto axes = std::ranges::count_if(highest, [](auto order) { return order > 0; });
  const int64_t shared = families.size() == 1 ? std::max<int64_t>(0, axes - 1) : 0;
  return static_cast<double>(1 + total_order(highest) - shared);
}

/// A network's work, in seconds.
struct NetworkCosts {
  double forward = 0;  ///< One channel of one point. Its gradient takes twice as much again.
  double calls = 0;    ///< One pass, whatever its points.
  double entries = 0;  ///< One pass over the parameters.
  /// Multiplying every weight matrix by a square one on either side.
  double rotation = 0;

  explicit NetworkCosts(const Recipe& recipe) {
    const Network& network = recipe.network;
    const double slowness = recipe.precision == at::kDouble ? 2 : 1;
    const double operation = slowness * seconds_per_operation;
    entries = slowness * seconds_per_entry * static_cast<double>(network.layout().size());
    for (Signal signal = 1; signal <= network.nodes().size(); ++signal) {
      forward += slowness * seconds_per_entry * static_cast<double>(network.width(signal));
      calls += seconds_per_call;
    }
    for (const Slot& slot : network.layout().slots()) {
      if (slot.shape.size() != 2) continue;
      const auto size = static_cast<double>(slot.size());
      forward += 2 * size * operation;
      rotation += 2 * size * static_cast<double>(slot.shape[0] + slot.shape[1]) * operation +
                  2 * seconds_per_call;
    }
  }
};

double objective_seconds(const Problem& problem, const BatchRule& batch, const NetworkCosts& net) {
  const std::span families(problem.families);
  double seconds = 0;
  for (std::size_t first = 0, end = 0; first < families.size(); first = end) {
    const Family& leader = families[first];
    while (end < families.size() && have_same_points(leader, families[end])) ++end;
    double points = batch.physics ? static_cast<double>(batch.interior) : 0;
    if (leader.role != Role::equation) {
      points = leader.role == Role::data ? static_cast<double>(leader.observed.size(0))
                                         : condition_nodes(problem, leader, batch.min_nodes);
      if (batch.conditions > 0) points = std::min(points, static_cast<double>(batch.conditions));
    }
    const double channels = jet_channels(families.subspan(first, end - first));
    seconds += 3 * points * channels * net.forward + net.calls;
  }
  return seconds;
}

}  // namespace

double condition_nodes(const Problem& problem, const Family& family, int64_t least) {
  double nodes = 0;
  for (const Side& side : family.sides) {
    double on_side = 1;
    for (int axis = 0; axis < std::ssize(problem.grid); ++axis) {
      if (axis != side.axis) on_side *= static_cast<double>(std::max(problem.grid[axis], least));
    }
    nodes += is_beyond_grids(problem) ? scattered_side_nodes : on_side;
  }
  return nodes;
}

double reference_nodes(const Problem& problem) {
  double nodes = 1;
  for (const int64_t extent : problem.grid) nodes *= static_cast<double>(extent);
  return nodes;
}

StepCosts step_costs(const Problem& problem, const Recipe& recipe, const Value& settings) {
  const NetworkCosts net(recipe);
  const auto number = [&](const char* key) { return settings.at(key).number(); };
  const bool is_soap = settings.find("soap") != nullptr;
  const bool rotates = is_soap || settings.find("kron");
  const double metric = net.entries + (rotates ? 2 * net.rotation : 0);
  // SOAP also rotates the gradient and updates its covariances, and a refresh is a QR of each.
  const double optimizer =
      8 * net.entries + metric + (is_soap ? (2 + 8 / number("soap.refresh")) * net.rotation : 0);
  const double objective = objective_seconds(problem, recipe.batch, net);
  StepCosts costs{.native = objective + optimizer,
                  .score = 2 * reference_nodes(problem) * net.forward /
                           static_cast<double>(recipe.schedule.windows.count)};

  const auto equations = std::ranges::count(problem.families, Role::equation, &Family::role);
  const double channels = 0.75 * jet_channels(std::span(problem.families).first(equations)) + 0.25;
  const double calls = net.calls * static_cast<double>(problem.families.size()) / 8;
  const auto passes = [&](double count, double rows) {
    return count * (rows * channels * net.forward + calls);
  };
  if (settings.find("oracle")) {
    // Most steps trigger: two products for each step of CG, and a few more passes.
    const double cg_steps = number("oracle.cg_steps");
    const double every = settings.find("oracle.every") ? number("oracle.every") : 1;
    const double rows = number("oracle.rows");
    costs.method = (passes(2 * cg_steps + 8, rows) + (cg_steps + 3) * (metric + 4 * net.entries)) *
                   0.85 / every;
  } else if (settings.find("polish")) {
    // It passes its rows through the network many times, and multiplies every pair of them.
    const double rows = number("polish.rows");
    const double per_pair = 1e-9 * std::sqrt(recipe.network.layout().size());
    costs.method = passes(24, rows) + rows * rows * per_pair;
  } else if (settings.find("projection")) {
    costs.method = passes(3, number("projection.rows"));
  }
  return costs;
}

}  // namespace residua
