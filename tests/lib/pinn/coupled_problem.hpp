#pragma once
// Two coupled fields with every kind of family, and the same residuals written by hand.

#include "io/toml.hpp"
#include "pinn/recipe.hpp"
#include "tests/lib/nets/autograd_network.hpp"

namespace residua {

struct CoupledProblem {
  Settings root;
  Problem problem = read_problem(root);
  Recipe recipe = read_recipe(problem, root);

  /// `assignments` are as for --set.
  explicit CoupledProblem(const std::vector<std::string>& assignments)
      : root(settings(assignments)) {
    root.refuse_unread();
  }

  static Value settings(const std::vector<std::string>& assignments) {
    Value value = parse_toml(R"toml(
      fields = ["u", "v"]
      domain = { t = [0, 2], x = [-1, 3] }
      equations = { first = "u_t + u*v_x - 0.1*u_xx", second = "v_t - sin(u)*x + 0.01*v_xxx + u_tx" }
      initial = { u = "cos(x)", v_t = "x" }
      boundary = [{ name = "walls", sides = ["x_min", "x_max"], residual = "u_x + t*v", reduction = "sum" }]
      weights = { second = 3, initial_u = 10 }
      reference = { grid = [5, 7] }
      model = { width = 8, depth = 2 }
      train = { steps = 40, fork = 10, batch = 32, condition_nodes = 2, precision = "float64" }
      causal = { chunks = 4, tolerance = 0.3 }
      balance = { every = 7 }
      oracle = { rows = 24 }
    )toml",
                             "coupled.toml");
    for (const std::string& assignment : assignments) value.merge(parse_assignment(assignment));
    return value;
  }

  /// Family k's residuals by autograd. Shape: [n].
  Tensor residual(int64_t k, const Tensor& theta, const Tensor& points) const {
    const AutogradNetwork net(recipe.network, theta, points);
    const Tensor t = points.select(1, 0);
    const Tensor x = points.select(1, 1);
    switch (k) {
      case 0:
        return net(0, {1, 0}) + net(0) * net(1, {0, 1}) - 0.1 * net(0, {0, 2});
      case 1:
        return net(1, {1, 0}) - net(0).sin() * x + 0.01 * net(1, {0, 3}) + net(0, {1, 1});
      case 2:
        return net(0) - x.cos();
      case 3:
        return net(1, {1, 0}) - x;
      default:
        return net(0, {0, 1}) + t * net(1);
    }
  }
};

}  // namespace residua
