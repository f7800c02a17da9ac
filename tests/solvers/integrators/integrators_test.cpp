// Each integrator on systems that no command gives it.

#include "core/random.hpp"
#include "solvers/discretization/differences/difference_system.hpp"
#include "solvers/discretization/fourier/evolution_system.hpp"
#include "solvers/discretization/fourier/vorticity_system.hpp"
#include "solvers/discretization/two_field_system.hpp"
#include "solvers/integrators/equal_steps.hpp"
#include "tests/solvers/solving.hpp"

namespace residua {
namespace {

constexpr const char* travelling_wave = R"toml(
fields = ["u"]
domain = { t = [0, 1], x = [0, "2*pi"], periodic = ["x"] }
define.w = "sin(x - t)"
equations.pde = "u_t - 0.1*u_xx + u*u_x - (w_t - 0.1*w_xx + w*w_x)"
initial.u = "w"
)toml";

Tensor adaptively(DiscreteSystem& system, const Tensor& values) {
  Tensor last;
  integrate(
      system, system.from_points(values), {0, 1}, {},
      [&](double /*t*/, const Tensor& w) { last = w; }, ignore_progress);
  return system.to_points(last);
}

TEST(Integrators, EachFollowsAWaveOnEachSystemOfItsForm) {
  const Problem problem = problem_of(travelling_wave, "");
  const BoxGrid grid = grid_of_cells(space_axes(problem), 48);
  const Tensor x = grid.points();
  const auto error = [&](const Tensor& found) { return relative_error(found, (x - 1).sin()); };
  const auto spectral =
      std::make_shared<EvolutionSystem>(as_evolution(problem), grid, EvolutionSystem::Options{});
  const differences::Scheme scheme = differences::make_scheme(problem);
  const auto stencils = std::make_shared<differences::DifferenceSystem>(scheme, scheme.rules, grid);

  const EqualSteps steps{.count = 40};
  EXPECT_LT(error(runge_kutta_map(spectral, steps)(0, x.sin(), {}).value), 1e-7);
  EXPECT_LT(error(implicit_map(spectral, steps)(0, x.sin(), {}).value), 1e-7);
  EXPECT_LT(error(trapezoidal_map(spectral, steps)(0, x.sin(), {}).value), 1e-4);
  EXPECT_LT(error(adaptively(*spectral, x.sin())), 1e-7);
  EXPECT_LT(error(implicit_map(stencils, steps)(0, x.sin(), {}).value), 2e-5);
  EXPECT_LT(error(adaptively(*stencils, x.sin())), 2e-5);
}

TEST(Integrators, AgreeOnASystemWithoutAStiffPart) {
  const auto system = std::make_shared<TwoFieldSystem>(
      even_grid({6, 5}, {1, 1}, PointLayout::centres), std::array{0.01, 0.03}, 0.1);
  RandomStream random(1);
  const Tensor w = random.normal({6, 5, 2});
  const Tensor z = random.normal({6, 5, 2});
  const FrameStep expected = runge_kutta_map(system, {.count = 400})(0, w, z);
  const FrameStep implicit = implicit_map(system, {.count = 100})(0, w, z);
  EXPECT_LT(relative_error(adaptively(*system, w), expected.value), 1e-6);
  EXPECT_LT(relative_error(implicit.value, expected.value), 1e-6);
  EXPECT_LT(relative_error(implicit.tangent, expected.tangent), 1e-6);
}

TEST(Integrators, TheTangentOfAFlowIsItsDerivative) {
  const Problem problem = problem_of(R"toml(
fields = ["u", "v", "p"]
domain = { t = [0, 1], x = [0, 6], y = [0, 4], periodic = ["x", "y"] }
initial = { u = 0, v = 0 }
[equations]
mom_u = "u_t + u*u_x + v*u_y + p_x - 0.1*(u_xx + u_yy) - sin(pi*y)"
mom_v = "v_t + u*v_x + v*v_y + p_y - 0.1*(v_xx + v_yy)"
div = "u_x + v_y"
)toml",
                                     "");
  const IncompressibleFlow flow = as_incompressible_flow(problem);
  const FrameMap map =
      runge_kutta_map(std::make_shared<VorticitySystem>(flow, initial_velocity(problem, flow),
                                                        grid_of_cells(space_axes(problem), 12)),
                      {.count = 10});
  RandomStream random(2);
  const Tensor w = random.normal({12, 12});
  const Tensor z = random.normal({12, 12});
  const Tensor expected = (map(0, w + 1e-5 * z, {}).value - map(0, w - 1e-5 * z, {}).value) / 2e-5;
  EXPECT_LT(relative_error(map(0, w, z).tangent, expected), 1e-8);
}

}  // namespace
}  // namespace residua
