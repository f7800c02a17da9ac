#include "solvers/tangent/two_field/two_field.hpp"

#include <format>

#include "solvers/tangent/inputs.hpp"
#include "solvers/tangent/two_field/implicit_step.hpp"
#include "solvers/tangent/two_field/runge_kutta.hpp"
#include "solvers/tangent/two_field/trapezoid.hpp"

namespace residua {
namespace {

/// The reaction's rates are of order one, so a longer trapezoidal step errs by over about 1%.
constexpr double coarse_spacing = 0.25;

enum class TwoFieldScheme { trapezoid, runge_kutta };

class TwoField final : public PhysicsFamily {
 public:
  TwoField(const Timeline& time, UniformCells cells, TwoFieldScheme scheme)
      : time_(time), cells_(std::move(cells)), scheme_(scheme) {}

  std::vector<InputLayout> inputs() const override {
    return {{.name = "initial", .shape = task_shape()},
            {.name = "diffusion_u"},
            {.name = "diffusion_v"},
            {.name = "k"}};
  }

  std::vector<int64_t> task_shape() const override { return cells_.frame_shape(2); }

  std::unique_ptr<Physics> pose(const CaseInputs& inputs) const override {
    if (is_trapezoidal()) return trapezoid(inputs, 1);
    return time_.pose(march(inputs, 1));
  }

  Tensor solve(const CaseInputs& inputs, int64_t refinement) const override {
    return merge_cells(is_trapezoidal() ? trapezoid(inputs, refinement)->solve(refinement)
                                        : time_.solve(march(inputs, refinement)),
                       refinement);
  }

  Tensor truncate(const Tensor& state) const override { return time_.stored(state); }

  std::vector<AxisCoordinates> coordinates() const override {
    std::vector<AxisCoordinates> axes = cells_.coordinates();
    axes.insert(axes.begin(), time_.coordinates());
    return axes;
  }

  std::vector<std::string> description() const override {
    return {
        "two-field diffusion-reaction, fields (u, v): u_t = diffusion_u Lap u + u - u^3 - k - "
        "v, v_t = diffusion_v Lap v + u - v",
        cells_.description() + ", with zero flux at the walls", time_.description(),
        is_trapezoidal() ? "the trapezoidal rule from frame to frame, solved by GMRES"
                         : "classical RK4, " + time_.stepping()};
  }

  std::vector<std::string> notes() const override {
    std::vector<std::string> lines = time_.notes();
    if (is_trapezoidal() && time_.spacing() > coarse_spacing) {
      lines.push_back(std::format(
          "the frames are {:.3g} apart, which is long for one trapezoidal step, and its error "
          "enters every score; set the attribute `scheme` to `runge_kutta` to take inner steps",
          time_.spacing()));
    }
    if (is_trapezoidal() && time_.substeps) {
      lines.emplace_back(
          "`substeps` has no effect on the trapezoidal rule, which takes one step per frame; it "
          "applies where the attribute `scheme` is `runge_kutta`");
    }
    return lines;
  }

  int64_t working_values() const override {
    return is_trapezoidal() ? ImplicitStep::working_values(cells_) : 16 * cells_.count();
  }

 private:
  bool is_trapezoidal() const { return scheme_ == TwoFieldScheme::trapezoid; }

  TwoFieldSystem system(const CaseInputs& inputs, int64_t refinement) const {
    return {.cells = cells_.refined(refinement),
            .diffusion_u = positive_input(inputs, "diffusion_u", "Du of u_t = Du Lap u + ..."),
            .diffusion_v = positive_input(inputs, "diffusion_v", "Dv of v_t = Dv Lap v + ..."),
            .k = inputs.at("k").item<double>()};
  }

  std::unique_ptr<TrapezoidalDefect> trapezoid(const CaseInputs& inputs, int64_t refinement) const {
    const TwoFieldSystem fine = system(inputs, refinement);
    return std::make_unique<TrapezoidalDefect>(fine, split_cells(inputs.at("initial"), refinement),
                                               time_.state_frames(fine.cells.volume()));
  }

  March march(const CaseInputs& inputs, int64_t refinement) const {
    const TwoFieldSystem fine = system(inputs, refinement);
    const Tensor initial = split_cells(inputs.at("initial"), refinement);
    // An explicit step of diffusion shrinks with the square of the cells' width.
    return {.map = frame_map(two_field_runge_kutta(fine, time_.spacing()),
                             time_.refined(refinement * refinement), initial),
            .initial = initial,
            .cell = fine.cells.volume()};
  }

  Timeline time_;
  UniformCells cells_;
  TwoFieldScheme scheme_;
};

TwoFieldScheme read_scheme(const Settings& attributes, const Timeline& time) {
  // One trapezoidal step over the whole duration would say little about the solution.
  const std::string fallback = time.intervals() == 1 ? "runge_kutta" : "trapezoid";
  if (attributes.choice("scheme", fallback, {"trapezoid", "runge_kutta"}) == "runge_kutta") {
    return TwoFieldScheme::runge_kutta;
  }
  if (time.is_final_only()) {
    throw attributes.error("scheme",
                           "the trapezoidal rule needs frames, and only the last is given",
                           "leave `scheme` out, or store the models' whole trajectories");
  }
  return TwoFieldScheme::trapezoid;
}

}  // namespace

std::unique_ptr<PhysicsFamily> make_two_field(const Settings& attributes,
                                              at::IntArrayRef prediction) {
  require_fields(attributes, prediction, {"u", "v"});
  UniformCells cells = read_cells(attributes, prediction.slice(1, 2));
  const Timeline time{.duration = attributes.number("duration", 1, positive),
                      .frames = prediction[0],
                      .substeps = read_substeps(attributes)};
  return std::make_unique<TwoField>(time, std::move(cells), read_scheme(attributes, time));
}

}  // namespace residua
