#include "solvers/tangent/steady/reaction_diffusion.hpp"

#include <algorithm>
#include <cctype>

#include "solvers/tangent/steady/refinement.hpp"
#include "solvers/tangent/steady/sine_series.hpp"
#include "solvers/tangent/steady/steady_physics.hpp"

namespace residua {
namespace {

enum class Reaction { cubic, none };

SteadyLayout read_layout(const Settings& attributes) {
  // Either spelling of "centred", and words joined in any way.
  std::string name = attributes.text("grid", "nodes");
  for (char& letter : name) {
    const int lower = std::tolower(static_cast<unsigned char>(letter));
    letter = lower == '-' || lower == ' ' ? '_' : static_cast<char>(lower);
  }
  if (name == "cell_centered") name = "cell_centred";
  for (const SteadyLayout& layout : steady_layouts) {
    if (layout.name != name) continue;
    attributes.record("grid", name);
    return layout;
  }
  return choose_row(attributes, "grid", "nodes", steady_layouts);
}

/// Where `task_points` is absent or changes nothing, it stays out of the resolved settings.
SteadyGrid read_task_grid(const Settings& attributes, const SteadyGrid& models) {
  if (!attributes.has("task_points")) return models;
  if (!models.layout.stores_far_wall) {
    throw attributes.error("task_points",
                           std::format("only predictions on nodes can be lifted, and `grid` is {}",
                                       models.layout.name),
                           "remove it, and give the inputs and the predictions on one grid");
  }
  const Range range{.min = static_cast<double>(std::ranges::max(models.points)), .max = 1 << 14};
  SteadyGrid task = models;
  task.points.fill(attributes.integer("task_points", models.points[0], range));
  if (task.points == models.points) attributes.leave_out("task_points");
  return task;
}

double read_wall_offset(const Settings& attributes, const SteadyLayout& layout) {
  const double offset = attributes.number("wall_offset", 0, non_negative);
  if (offset == 0) attributes.leave_out("wall_offset");
  if (offset == 0 || layout.centred) return offset;
  throw attributes.error("wall_offset",
                         std::format("applies to cell centres, and `grid` is {}", layout.name),
                         "set it to 0, or set `grid` to cell_centred");
}

void require_positive_diffusion(const Tensor& a) {
  if (a.min().item<double>() > 0) return;
  const Tensor places = (a > 0).logical_not().nonzero();
  const auto i = places[0][0].item<int64_t>();
  const auto j = places[0][1].item<int64_t>();
  throw InputError(
      {.place = "dataset /inputs/diffusion",
       .cause = std::format("the diffusion is {} at x index {}, y index {}; {} of its {} entries "
                            "{} not positive",
                            a[i][j].item<double>(), i, j, places.size(0), a.numel(),
                            places.size(0) == 1 ? "is" : "are"),
       .remedy = "give the positive a of -div(a grad u) itself, not its logarithm, a mask or a "
                 "normalised copy"});
}

class ReactionDiffusion final : public SteadyFamily {
 public:
  ReactionDiffusion(const Settings& attributes, at::IntArrayRef prediction, Reaction reaction)
      : model_grid_{.layout = read_layout(attributes),
                    .points = {prediction[0], prediction[1]},
                    .lengths = {attributes.number("length_x", 1, positive),
                                attributes.number("length_y", 1, positive)}},
        grid_(read_task_grid(attributes, model_grid_)),
        average_name_(attributes.choice("face_average", "arithmetic", {"arithmetic", "harmonic"})),
        wall_offset_(read_wall_offset(attributes, grid_.layout)),
        is_darcy_(reaction == Reaction::none) {
    if (is_darcy_) {
      notes_.emplace_back(
          "Darcy flow is linear, so the correction amounts to a direct solve on the library's "
          "grid");
    }
    if (attributes.has("length") && !attributes.has("length_x")) {
      notes_.emplace_back(
          "the attribute `length` is not read; `length_x` and `length_y` are, and are 1 by "
          "default");
    }
    for (const char* rate : {"lambda", "gamma"}) {
      if (!attributes.has(rate)) continue;
      notes_.push_back(std::format(
          "the attribute `{0}` is not read; reaction_diffusion takes the dataset /inputs/{0}",
          rate));
    }
  }

  std::vector<InputLayout> inputs() const override {
    return {{.name = "diffusion", .shape = task_shape()},
            {.name = "forcing", .shape = task_shape()},
            {.name = "lambda", .optional = is_darcy_},
            {.name = "gamma", .optional = is_darcy_}};
  }

  std::vector<int64_t> task_shape() const override { return {grid_.points[0], grid_.points[1]}; }

  std::unique_ptr<Physics> pose(const CaseInputs& inputs) const override {
    return std::make_unique<SteadyPhysics>(equation_of(inputs));
  }

  Tensor solve(const CaseInputs& inputs, int64_t refinement) const override {
    if (refinement == 1) return SteadyPhysics(equation_of(inputs)).solve();
    const SteadyEquation fine = refine_equation(equation_of(inputs), refinement);
    return interpolate_field(SteadyPhysics(fine).solve(), fine.grid, grid_);
  }

  Tensor truncate(const Tensor& state) const override {
    return resample_sines(state, model_grid_.points);
  }

  std::vector<AxisCoordinates> coordinates() const override {
    const auto along = [](const SteadyGrid& grid, int axis, const std::string& name) {
      return AxisCoordinates{
          .axis = name,
          .values = grid.coordinates(axis),
          .remedy = std::format(
              "set `grid`, now {}, to where the entries lie: nodes (0 to L), cell_centred (h/2 to "
              "L - h/2) or omit_far_boundary (0 to L - h); and `length_{}`, now {}, to L; if the "
              "first wall is not at 0, subtract its place from the coordinates",
              grid.layout.name, name, grid.lengths[axis])};
    };
    std::vector axes = {along(model_grid_, 0, "x"), along(model_grid_, 1, "y")};
    if (is_lifted()) axes.insert(axes.end(), {along(grid_, 0, "x"), along(grid_, 1, "y")});
    return axes;
  }

  std::vector<std::string> description() const override {
    const std::string lifted = std::format("; predictions are lifted from {} x {} by sine series",
                                           model_grid_.points[0], model_grid_.points[1]);
    return {
        std::format("-div(a grad u){} = f on [0, {}] x [0, {}], with u = 0 {} the boundary",
                    is_darcy_ ? "" : " + lambda u + gamma u^3", grid_.lengths[0], grid_.lengths[1],
                    wall_offset_ > 0 ? std::format("at {:g} beyond", wall_offset_) : "on"),
        std::format("{} x {} {}, spaced {:.6g} and {:.6g}{}", grid_.points[0], grid_.points[1],
                    grid_.layout.summary, grid_.spacing(0), grid_.spacing(1),
                    is_lifted() ? lifted : ""),
        std::format("five-point differences with {} face averages, solved by CG with multigrid",
                    average_name_)};
  }

  std::vector<std::string> notes() const override { return notes_; }

  std::vector<std::string> estimate_names() const override {
    return {std::string(variational_common), std::string(variational_adapted)};
  }

  bool certifiable() const override { return true; }

  /// Two hierarchies of 18 values a point, CG's vectors and the certificate's enclosures. The rare
  /// sparse factor is not counted.
  int64_t working_values() const override { return 64 * grid_.framed(0) * grid_.framed(1); }

  const SteadyGrid& grid() const override { return grid_; }

  FaceAverage average() const override {
    return average_name_ == "harmonic" ? FaceAverage::harmonic : FaceAverage::arithmetic;
  }

  SteadyEquation equation_of(const CaseInputs& inputs) const override {
    require_positive_diffusion(inputs.at("diffusion"));
    return {.grid = grid_,
            .average = average(),
            .diffusion = inputs.at("diffusion"),
            .forcing = inputs.at("forcing"),
            .lambda = rate(inputs, "lambda"),
            .gamma = rate(inputs, "gamma"),
            .wall_offset = wall_offset_};
  }

 private:
  bool is_lifted() const { return grid_.points != model_grid_.points; }

  double rate(const CaseInputs& inputs, const std::string& name) const {
    if (is_darcy_ && !inputs.contains(name)) return 0;
    const auto value = inputs.at(name).item<double>();
    if (is_darcy_ ? value == 0 : value >= 0) return value;
    throw InputError(
        {.place = "dataset /inputs/" + name,
         .cause = std::format("{} is {}, but {}", name, value,
                              is_darcy_ ? "Darcy flow has no reaction"
                                        : "the solution is sure to be unique only from 0 up"),
         .remedy = is_darcy_ ? "remove the dataset, or set `physics` to reaction_diffusion"
                             : "check its sign against -div(a grad u) + lambda u + gamma u^3 = f"});
  }

  SteadyGrid model_grid_;
  SteadyGrid grid_;
  std::string average_name_;
  double wall_offset_;
  bool is_darcy_;
  std::vector<std::string> notes_;
};

}  // namespace

std::unique_ptr<PhysicsFamily> make_reaction_diffusion(const Settings& attributes,
                                                       at::IntArrayRef prediction) {
  return std::make_unique<ReactionDiffusion>(attributes, prediction, Reaction::cubic);
}

std::unique_ptr<PhysicsFamily> make_darcy(const Settings& attributes, at::IntArrayRef prediction) {
  return std::make_unique<ReactionDiffusion>(attributes, prediction, Reaction::none);
}

}  // namespace residua
