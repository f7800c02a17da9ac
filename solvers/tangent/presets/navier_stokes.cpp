#include "solvers/tangent/periodic/single_case.hpp"
#include "solvers/tangent/presets/inputs.hpp"
#include "solvers/tangent/presets/marching_family.hpp"
#include "solvers/tangent/presets/periodic_preset.hpp"
#include "solvers/tangent/presets/presets.hpp"

namespace residua {
namespace {

/// In the vorticity w and the stream function psi. The velocity has no mean, and a mean of w does
/// not move it.
std::vector<Expression> vorticity_equations(const Expression& forcing) {
  constexpr int x = 1;
  constexpr int y = 2;
  const Expression w = Expression::of(Derivative{});
  const Expression psi = Expression::of({1});
  const auto laplacian = [](const Expression& f) { return f.along({0, 2}) + f.along({0, 0, 2}); };
  const Expression u = psi.along(y);
  const Expression v = 0 - psi.along(x);
  // Basdevant's form of u w_x + v w_y takes four transforms, and not five.
  const Expression transport = (v * v - u * u).divergence(x).divergence(y) +
                               (u * v).divergence(x).divergence(x) -
                               (u * v).divergence(y).divergence(y);
  return {w.along(0) + transport - Expression::parameter("viscosity") * laplacian(w) - forcing,
          laplacian(psi) + w};
}

class NavierStokes final : public MarchingFamily {
 public:
  NavierStokes(const Timeline& time, const BoxGrid& models, const BoxGrid& task)
      : MarchingFamily(time, models, task, 0),
        periodic_(periodic_preset({.fields = {"w", "psi"}, .residuals = vorticity_equations}, time,
                                  models, task)) {}

  std::vector<InputLayout> inputs() const override {
    return {initial_layout(),
            {.name = "viscosity"},
            {.name = "forcing", .shape = models().shape(), .optional = true}};
  }

  bool steps_in_batches() const override { return true; }

  std::unique_ptr<ProxySolver> proxy_solver(const std::vector<CaseInputs>& cases,
                                            const ProxyOptions& options) const override {
    for (const CaseInputs& inputs : cases) require_viscosity(inputs);
    return periodic_.proxy_solver(cases, options);
  }

  std::vector<std::string> description() const override {
    return {
        "Navier-Stokes, by the vorticity w = v_x - u_y: w_t + u w_x + v w_y = viscosity (w_xx "
        "+ w_yy) + forcing",
        describe_period(), time().description(), "integrating-factor RK4, " + time().stepping()};
  }

 private:
  static void require_viscosity(const CaseInputs& inputs) {
    non_negative_input(inputs, "viscosity", "nu of w_t + u w_x + v w_y = nu (w_xx + w_yy)");
  }

  FrameMap map(const CaseInputs& inputs, const BoxGrid& /*fine*/, const Tensor& /*initial*/,
               int64_t refinement) const override {
    require_viscosity(inputs);
    return stepped_case(periodic_.model(inputs), inputs, refinement).map;
  }

  PeriodicPhysics periodic_;
};

}  // namespace

std::unique_ptr<PhysicsFamily> make_navier_stokes(const Settings& attributes,
                                                  at::IntArrayRef prediction) {
  const BoxGrid models =
      even_grid(prediction.slice(1), read_lengths(attributes, 2), PointLayout::periodic);
  return std::make_unique<NavierStokes>(
      read_timeline(attributes, prediction[0]), models,
      models.with_shape(read_task_points(attributes, models.shape())));
}

}  // namespace residua
