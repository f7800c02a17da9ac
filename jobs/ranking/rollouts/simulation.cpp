#include "jobs/ranking/rollouts/simulation.hpp"

#include <array>
#include <cmath>
#include <format>
#include <numbers>

#include "jobs/import/pdebench.hpp"
#include "operators/random_fields.hpp"
#include "operators/unet.hpp"

namespace residua {
namespace {

Tensor scalar(double value) { return at::scalar_tensor(value, at::kDouble); }

Tensor centres_of(int64_t cells) { return (at::arange(cells, at::kDouble) + 0.5) / cells; }

/// Along each axis. The bottleneck keeps two cells, so that even one sample has a variance there.
int64_t read_cell_count(const Settings& table, int64_t fallback) {
  const int64_t count =
      table.integer("cells", fallback, {.min = 2 * unet_grid_multiple, .max = 4096});
  if (count % unet_grid_multiple != 0) {
    throw table.error("cells", std::format("the U-Net cannot halve {} cells four times", count),
                      std::format("give a multiple of {}", unet_grid_multiple));
  }
  return count;
}

int64_t read_frame_count(const Settings& table, int64_t fallback) {
  return table.integer("frames", fallback, {.min = pdebench_history + 1, .max = 10000});
}

Tensor shock_tube(RandomStream random, const BoxGrid& cells) {
  const auto side = [&] {
    constexpr InputRange gas{0.1, 1};
    const double rho = gas.log_uniform(random);
    const double p = gas.log_uniform(random);
    return at::tensor({rho, p, InputRange{-0.5, 0.5}.uniform(random)}, at::kDouble);
  };
  const Tensor left = side();
  const Tensor right = side();
  const double meeting = InputRange{0.3, 0.7}.uniform(random);
  return at::where(centres_of(cells.lines[0].points).unsqueeze(1) < meeting, left, right);
}

/// Shape: [cells, cells].
Tensor random_waves(RandomStream random, int64_t cells) {
  constexpr int64_t top = 4;
  const Tensor angle = 2 * std::numbers::pi * centres_of(cells);
  Tensor field = at::zeros({cells, cells}, at::kDouble);
  for (int64_t j = 0; j <= top; ++j) {
    for (int64_t l = j == 0 ? 1 : -top; l <= top; ++l) {
      const double size = std::hypot(j, l);
      if (size > top) continue;
      const Tensor phase = j * angle.unsqueeze(1) + l * angle;
      field += phase.sin() * (random.normal() / size);
      field += phase.cos() * (random.normal() / size);
    }
  }
  return field / field.square().mean().sqrt();
}

Tensor random_gas(const RandomStream& random, int64_t cells, double mach) {
  const auto s = [&](std::string_view name) { return random_waves(random.child(name), cells); };
  const double speed = mach / std::numbers::sqrt2;
  return at::stack(
      {1 + s("density") / 10, 0.6 * (1 + s("pressure") / 10), speed * s("Vx"), speed * s("Vy")},
      -1);
}

/// A kind of flow, with the defaults of its keys.
struct FlowKind {
  std::string_view name;
  std::size_t axes;
  int64_t cells;
  int64_t refinement;
  double duration;
  double viscosity;
};

constexpr std::array flow_kinds = {
    FlowKind{"shock_tube", 1, /*cells=*/128, /*refinement=*/8, /*duration=*/0.25, 1e-8},
    FlowKind{"random_periodic", 2, /*cells=*/64, /*refinement=*/2, /*duration=*/1, 0.01}};

double solver_seconds(const Simulation& simulation) {
  const int64_t intervals = simulation.frames - 1;
  return direct_solve_seconds(simulation.attributes_over(intervals), simulation.parameters,
                              simulation.cells.refined(simulation.refinement).shape(), intervals);
}

}  // namespace

Value Simulation::attributes_over(int64_t intervals) const {
  Value all = attributes;
  all["length_x"] = cells.lines.front().length();
  if (cells.lines.size() == 2) all["length_y"] = cells.lines.back().length();
  all["duration"] = duration * static_cast<double>(intervals) / static_cast<double>(frames - 1);
  return all;
}

Tensor Simulation::trajectory(const RandomStream& random) const {
  const BoxGrid fine = cells.refined(refinement);
  std::vector<int64_t> shape = fine.shape(fields);
  shape.insert(shape.begin(), frames);
  Value solver = attributes_over(frames - 1);
  // The ranking's default scheme takes one step a frame, too coarse for a true solution.
  if (solver.at("physics") == "two_field") solver["scheme"] = "runge_kutta";
  const Settings settings(solver);

  CaseInputs inputs = parameters;
  inputs["initial"] = draw_initial(random, fine);
  Tensor solution = physics_kind(settings).make(settings, shape)->solve(inputs, 1);
  for (int64_t axis = 1; axis <= std::ssize(cells.lines); ++axis) {
    solution = solution.slice(axis, 0, {}, refinement);
  }
  return solution.to(at::kFloat).contiguous();
}

Simulation read_two_field_simulation(const Settings& table) {
  const int64_t count = read_cell_count(table, 128);
  const double length = table.number("length", 2, positive);
  Simulation simulation{.subject = "diffusion-reaction from white noise",
                        .attributes = Value::Table{{"physics", "two_field"}},
                        .parameters = pdebench_two_field_parameters(),
                        .cells = even_grid({count, count}, {length, length}, PointLayout::centres),
                        .fields = 2,
                        .frames = read_frame_count(table, 101),
                        .duration = table.number("duration", 5, positive),
                        .draw_initial = [](RandomStream random, const BoxGrid& cells) {
                          return random.normal(cells.shape(2));
                        }};
  simulation.seconds = solver_seconds(simulation);
  return simulation;
}

Simulation read_flow_simulation(const Settings& table) {
  const FlowKind kind = choose_row(table, "kind", "shock_tube", flow_kinds);
  const bool is_tube = kind.axes == 1;
  Simulation simulation{
      .subject = is_tube ? "shock tubes" : "random periodic flow",
      .attributes =
          Value::Table{{"physics", "compressible"}, {"boundary", is_tube ? "outflow" : "periodic"}},
      .parameters = {{"eta", scalar(table.number("eta", kind.viscosity, non_negative))},
                     {"zeta", scalar(table.number("zeta", kind.viscosity, non_negative))}},
      .cells = even_grid(std::vector(kind.axes, read_cell_count(table, kind.cells)),
                         std::vector(kind.axes, 1.0), PointLayout::centres),
      .refinement = table.integer("refinement", kind.refinement, {.min = 1, .max = 64}),
      .fields = 2 + static_cast<int64_t>(kind.axes),
      .frames = read_frame_count(table, 21),
      .duration = table.number("duration", kind.duration, positive),
      .draw_initial = shock_tube};
  if (!is_tube) {
    const double mach = table.number("mach", 0.1, {.min = 0, .max = 2});
    simulation.draw_initial = [mach](const RandomStream& random, const BoxGrid& cells) {
      return random_gas(random, cells.lines[0].points, mach);
    };
  }
  simulation.seconds = solver_seconds(simulation);
  return simulation;
}

double direct_solve_seconds(const Value& attributes, const CaseInputs& parameters,
                            at::IntArrayRef cells, int64_t intervals) {
  const auto count = static_cast<double>(c10::multiply_integers(cells));
  if (attributes.at("physics") == "two_field") return 1e-6 * count * static_cast<double>(intervals);

  // Signals of speed 2 and the viscosity, at a Courant number of 0.3.
  const double viscosity = (4 * parameters.at("eta") / 3 + parameters.at("zeta")).item<double>();
  const double dx = attributes.at("length_x").number() / static_cast<double>(cells.front());
  const auto axes = static_cast<double>(cells.size());
  const double rate = axes * (2 / dx + 2 * viscosity / (dx * dx));
  return 4e-8 * axes * count * attributes.at("duration").number() * rate / 0.3;
}

}  // namespace residua
