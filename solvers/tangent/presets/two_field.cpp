#include <cmath>

#include "solvers/discretization/two_field_system.hpp"
#include "solvers/tangent/presets/cell_ladders.hpp"
#include "solvers/tangent/presets/inputs.hpp"
#include "solvers/tangent/presets/marching_family.hpp"
#include "solvers/tangent/presets/presets.hpp"
#include "solvers/tangent/substeps.hpp"
#include "solvers/tangent/trapezoid.hpp"

namespace residua {
namespace {

/// The reaction's rates are of order one, so a longer trapezoidal step errs by over about 1%.
constexpr double coarse_spacing = 0.25;

class TwoField final : public MarchingFamily {
 public:
  TwoField(const Timeline& time, const BoxGrid& cells, bool is_trapezoidal)
      : MarchingFamily(time, cells, cells, 2), is_trapezoidal_(is_trapezoidal) {}

  std::vector<InputLayout> inputs() const override {
    return {initial_layout(), {.name = "diffusion_u"}, {.name = "diffusion_v"}, {.name = "k"}};
  }

  std::unique_ptr<Physics> pose(const CaseInputs& inputs) const override {
    if (!is_trapezoidal_) return MarchingFamily::pose(inputs);
    return std::make_unique<TrapezoidalDefect>(time(), stepped(inputs, 1),
                                               system_on(grid(), inputs));
  }

  std::unique_ptr<ProxySolver> proxy_solver(const std::vector<CaseInputs>& cases,
                                            const ProxyOptions& options) const override {
    std::vector<Ladder> ladders;
    for (const CaseInputs& inputs : cases) {
      system_on(grid(), inputs);  // Checks the diffusions.
      ladders.push_back(
          two_field_ladder([=](const BoxGrid& cells) { return system_on(cells, inputs); }, grid(),
                           time(), inputs.at("initial"), options.level.has_value()));
    }
    return climb_to_last_frame(std::move(ladders), options);
  }

  std::vector<std::string> description() const override {
    return {
        "two-field diffusion-reaction, fields (u, v): u_t = diffusion_u Lap u + u - u^3 - k - "
        "v, v_t = diffusion_v Lap v + u - v",
        grid().description() + ", with zero flux at the walls", time().description(),
        is_trapezoidal_ ? "the trapezoidal rule from frame to frame, solved by GMRES"
                        : "classical RK4, " + time().stepping()};
  }

  std::vector<std::string> notes() const override {
    std::vector<std::string> lines = time().notes();
    if (is_trapezoidal_ && time().spacing() > coarse_spacing) {
      lines.push_back(std::format(
          "the frames are {:.3g} apart, which is long for one trapezoidal step, and its error "
          "enters every score under --anchor; set the attribute `scheme` to `runge_kutta` to take "
          "inner steps",
          time().spacing()));
    }
    if (is_trapezoidal_ && time().substeps) {
      lines.emplace_back(
          "`substeps` has no effect on the trapezoidal rule, which takes one step per frame; it "
          "applies where the attribute `scheme` is `runge_kutta`");
    }
    return lines;
  }

  int64_t working_values() const override {
    // Nested dissection fills under 8 n log2(n) entries per block, each with an index.
    const double factors = 2 * 1.5 * 8 * std::log2(grid().size());
    const double each = is_trapezoidal_ ? factors + 2 * TwoFieldSystem::most_iterations : 16;
    return static_cast<int64_t>(each * grid().size());
  }

 private:
  static std::shared_ptr<TwoFieldSystem> system_on(const BoxGrid& cells, const CaseInputs& inputs) {
    return std::make_shared<TwoFieldSystem>(
        cells,
        std::array{positive_input(inputs, "diffusion_u", "Du of u_t = Du Lap u + ..."),
                   positive_input(inputs, "diffusion_v", "Dv of v_t = Dv Lap v + ...")},
        inputs.at("k").item<double>());
  }

  FrameMap map(const CaseInputs& inputs, const BoxGrid& fine, const Tensor& initial,
               int64_t refinement) const override {
    const std::shared_ptr<TwoFieldSystem> system = system_on(fine, inputs);
    if (is_trapezoidal_) return trapezoidal_map(system, time().steps(refinement));
    const auto rate = [=](double /*t*/, const Tensor& w) {
      return system->stiffness(w.select(-1, 0).abs().max().item<double>());
    };
    // An explicit step of diffusion shrinks with the square of the cells' width.
    return frame_map(
        {.map = std::bind_front(runge_kutta_map, system),
         .rate = rate,
         .limit = 2.6,
         .formula = "h times the fastest rate of diffusion and reaction",
         .subject = std::format("this initial state with diffusions of {:.3g} and {:.3g}, on {}",
                                inputs.at("diffusion_u").item<double>(),
                                inputs.at("diffusion_v").item<double>(), fine.description())},
        time().refined(refinement * refinement), initial);
  }

  bool is_trapezoidal_;
};

}  // namespace

std::unique_ptr<PhysicsFamily> make_two_field(const Settings& attributes,
                                              at::IntArrayRef prediction) {
  require_fields(attributes, prediction, {"u", "v"});
  const BoxGrid cells =
      even_grid(prediction.slice(1, 2), read_lengths(attributes, 2), PointLayout::centres);
  const Timeline time = read_timeline(attributes, prediction[0]);
  // One trapezoidal step over the whole duration would say little about the solution.
  const std::string fallback = time.intervals() == 1 ? "runge_kutta" : "trapezoid";
  const bool is_trapezoidal =
      attributes.choice("scheme", fallback, {"trapezoid", "runge_kutta"}) == "trapezoid";
  if (is_trapezoidal && time.is_final_only()) {
    throw attributes.error("scheme",
                           "the trapezoidal rule needs frames, and only the last is given",
                           "leave `scheme` out, or store the models' whole trajectories");
  }
  return std::make_unique<TwoField>(time, cells, is_trapezoidal);
}

}  // namespace residua
