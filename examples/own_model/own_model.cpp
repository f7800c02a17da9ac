// ORACLE around a LibTorch model of one's own. It solves -u'' = pi^2 sin(pi x) on [0, 1], with
// u = 0 at both ends, whose solution is sin(pi x).

#include <torch/torch.h>

#include <cmath>
#include <iostream>
#include <numbers>

#include "methods/oracle_optimizer.hpp"

using std::numbers::pi;
using torch::Tensor;

Tensor derivative(const Tensor& u, const Tensor& x) {
  return torch::autograd::grad({u.sum()}, {x}, {}, /*retain_graph=*/true, /*create_graph=*/true)[0];
}

int main() try {
  namespace nn = torch::nn;
  torch::manual_seed(0);
  nn::Sequential model(nn::Linear(1, 32), nn::Tanh(), nn::Linear(32, 32), nn::Tanh(),
                       nn::Linear(32, 1));

  // Draws points, and returns the function that gives each family's residuals at those points.
  const auto constraints = [&](int64_t rows, residua::RandomStream random) -> residua::Residuals {
    const Tensor x = random.uniform({rows - 2, 1}).to(torch::kFloat).requires_grad_();
    const Tensor ends = torch::tensor({{0.0F}, {1.0F}});
    return [&model, x, ends] {
      const Tensor u_xx = derivative(derivative(model->forward(x), x), x);
      return std::vector{u_xx + pi * pi * torch::sin(pi * x), 10 * model->forward(ends)};
    };
  };

  residua::OracleOptimizer optimizer(model->parameters(), constraints,
                                     {.optimizer = residua::read_adam(residua::Settings()),
                                      .oracle = {.rows = 64, .audit_rows = 64}});
  constexpr int steps = 300;
  const residua::RandomStream batches(1);
  int corrected = 0;
  for (int step = 0; step < steps; ++step) {
    // The loss is yours. This one is the constraints' own, on a batch of 64 points.
    Tensor loss = torch::zeros({});
    for (const Tensor& r : constraints(64, batches.child(step))()) loss = loss + r.square().mean();
    optimizer.zero_grad();
    loss.backward();
    const double rate = 1e-2 * std::pow(0.01, static_cast<double>(step) / steps);
    if (optimizer.step(rate) == residua::Line::commit) ++corrected;
  }

  const Tensor x = torch::linspace(0, 1, 201).unsqueeze(1);
  const Tensor exact = torch::sin(pi * x);
  std::cout << "corrected " << corrected << " of " << steps << " steps\nrel-L2 "
            << ((model->forward(x) - exact).norm() / exact.norm()).item<double>() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
