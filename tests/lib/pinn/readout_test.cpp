#include "pinn/readout.hpp"

#include "io/toml.hpp"
#include "pinn/recipe.hpp"
#include "tests/lib/nets/autograd_network.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

struct Case {
  std::string first;
  std::string second;
  int channels;
};

const std::vector<Case> cases{
    {"u_t - 1e-4*u_xx + u^3", "v", 3},  // u, u_x and the sum
    {"3*u_tt - 4*u_xx", "v_x", 4},
    {"u_t + u*u_x + 0.1*u_xxx", "v", 4},
    {"u_t + u_xx + 0.1*u_xxxx - u_yyyy", "v", 8},
    {"u_t + 2*u_x - u_y", "v", 2},
    {"u_t - 0.2*(u_xx + u_yy)", "v_t - 0.1*(v_xx + v_yy)", 5},  // Only the Laplacian is common.
    {"u_t - u_xx", "2*v_t - 2*v_xx", 3},
    {"u_xx + u_yy + u_xy", "v", 5},
    {"u_t - u_xx + u_tx", "v", 5},  // u_tx rests on u_t.
    {"u_t - u_xx", "v_t", 4},
    {"u_t - x*u_xx", "v", 4},
    {"u_t^2 - u_xx", "v", 4},
    {"u_t + sign(u_t) - u_xx", "v", 4},
    {"u_t - u_xx + u*abs(u) + max(x, 1)", "v", 3},
    {"u_t - off*u_xx", "v", 4}};

TEST(Readout, CollapsesWhereItMayAndStillMatchesAutograd) {
  for (const auto& [first, second, channels] : cases) {
    for (const std::string kind : {"mlp", "piratenet"}) {
      SCOPED_TRACE(std::format("{}; {}; {}", first, second, kind));
      Value settings = parse_toml(R"(
        fields = ["u", "v"]
        domain = { t = [0, 3], x = [0, 4], y = [0, 5], periodic = ["x"] }
        parameters = { off = 0 }
        model = { width = 8, depth = 1, fourier_features = 4 }
      )",
                                  "case.toml");
      settings.set("equations", Value::Table{{"first", first}, {"second", second}});
      settings.set("model.kind", kind);
      const Settings root(settings);
      const Problem problem = read_problem(root);
      const Network network = read_model(problem, root);
      const std::vector<Expression> residuals{problem.families[0].residual,
                                              problem.families[1].residual};
      RandomStream random(6);
      const Tensor theta = generic_parameters(network, random);
      const Tensor points = random.uniform({3, 3});
      const Tensor mix = random.normal({2, 3});

      const Tensor tracked = theta.clone().requires_grad_();
      const AutogradNetwork reference(network, tracked, points);
      const Program program(residuals, problem.parameters);
      std::vector<Tensor> derivatives;
      for (const Derivative& d : program.derivatives())
        derivatives.push_back(reference(d.field, d.orders));
      const Tensor expected = at::stack(program(points, derivatives));

      const Readout readout(residuals, problem.parameters);
      const Weights weights(network, theta);
      const Tensor gradient = at::zeros_like(theta);
      readout.jacobian(readout.trace(weights, points), mix).add_row_sum(gradient);
      EXPECT_EQ(readout.shape().channels, channels);
      EXPECT_LT(relative_error(readout.values(weights, points), expected), 1e-10);
      EXPECT_LT(relative_error(weights.pull(gradient), gradient_of(mix * expected, tracked)),
                1e-10);
    }
  }
}

}  // namespace
}  // namespace residua
