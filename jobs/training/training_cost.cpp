// The constants are fitted to `./run bench costs`.

#include "jobs/training/training_cost.hpp"

#include <algorithm>
#include <cmath>

#include "pinn/channels.hpp"
#include "pinn/sampling.hpp"

namespace residua {
namespace {

constexpr double seconds_per_operation = 1 / 60e9;
/// A pointwise pass over one number.
constexpr double seconds_per_entry = 1.2e-9;
/// Calling the small operations of one layer, once.
constexpr double seconds_per_call = 1e-5;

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

double objective_seconds(const Problem& problem, const std::vector<PassShape>& passes,
                         const BatchRule& batch, const NetworkCosts& net) {
  double seconds = 0;
  for (const auto& [first, channels] : passes) {
    const Family& leader = problem.families[first];
    double points = batch.physics ? static_cast<double>(batch.interior) : 0;
    if (leader.role != Role::equation) {
      points = leader.role == Role::data ? static_cast<double>(leader.observed.size(0))
                                         : condition_nodes(problem, leader, batch.min_nodes);
      if (batch.conditions > 0) points = std::min(points, static_cast<double>(batch.conditions));
    }
    seconds += 3 * points * channels * net.forward + net.calls;
  }
  return seconds;
}

}  // namespace

std::vector<PassShape> pass_shapes(const Problem& problem) {
  const std::vector<Family>& families = problem.families;
  std::vector<PassShape> passes;
  for (std::size_t first = 0, end = 0; first < families.size(); first = end) {
    std::vector<Expression> residuals;
    while (end < families.size() && have_same_points(families[first], families[end])) {
      residuals.push_back(families[end++].residual);
    }
    passes.push_back({first, channels_for(residuals, problem.parameters).channels});
  }
  return passes;
}

double condition_nodes(const Problem& problem, const Family& family, int64_t least) {
  double nodes = 0;
  for (const Side& side : family.sides) nodes += count_side_nodes(problem, side, least);
  return nodes;
}

double reference_nodes(const Problem& problem) {
  double nodes = 1;
  for (const int64_t extent : problem.grid) nodes *= static_cast<double>(extent);
  return nodes;
}

StepCosts step_costs(const Problem& problem, const std::vector<PassShape>& shapes,
                     const Recipe& recipe, const Value& settings) {
  const NetworkCosts net(recipe);
  const auto number = [&](const char* key) { return settings.at(key).number(); };
  const bool is_soap = settings.find("soap") != nullptr;
  const bool rotates = is_soap || settings.find("kron");
  const double metric = net.entries + (rotates ? 2 * net.rotation : 0);
  // SOAP also rotates the gradient and updates its covariances, and a refresh is a QR of each.
  const double optimizer =
      8 * net.entries + metric + (is_soap ? (2 + 8 / number("soap.refresh")) * net.rotation : 0);
  const double objective = objective_seconds(problem, shapes, recipe.batch, net);
  StepCosts costs{.native = objective + optimizer,
                  .score = 2 * reference_nodes(problem) * net.forward /
                           static_cast<double>(recipe.schedule.windows.count)};

  // Three quarters of a method's rows are the equations', which come first.
  const double channels = 0.75 * shapes.front().channels + 0.25;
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
