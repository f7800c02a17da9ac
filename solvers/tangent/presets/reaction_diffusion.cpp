#include "solvers/tangent/presets/reaction_diffusion.hpp"

#include <algorithm>
#include <cctype>

#include "solvers/discretization/elliptic/refinement.hpp"
#include "solvers/reference/elliptic_reference.hpp"
#include "solvers/tangent/elliptic_physics.hpp"
#include "solvers/tangent/presets/inputs.hpp"
#include "solvers/tangent/presets/presets.hpp"
#include "solvers/tangent/presets/steady_ladder.hpp"

namespace residua {
namespace {

enum class Reaction { cubic, none };

struct NamedLayout {
  std::string_view name;
  std::string_view summary;
  PointLayout layout;
};

constexpr std::array<NamedLayout, 3> steady_layouts = {
    {{"nodes", "nodes, the boundary included", PointLayout::nodes},
     {"cell_centred", "cell centres", PointLayout::centres},
     {"omit_far_boundary", "nodes, without the far boundary", PointLayout::open}}};

NamedLayout read_layout(const Settings& attributes) {
  // Either spelling of "centred", and words joined in any way.
  std::string name = attributes.text("grid", "nodes");
  for (char& letter : name) {
    const int lower = std::tolower(static_cast<unsigned char>(letter));
    letter = lower == '-' || lower == ' ' ? '_' : static_cast<char>(lower);
  }
  if (name == "cell_centered") name = "cell_centred";
  for (const NamedLayout& layout : steady_layouts) {
    if (layout.name != name) continue;
    attributes.record("grid", name);
    return layout;
  }
  return choose_row(attributes, "grid", "nodes", steady_layouts);
}

BoxGrid read_task_grid(const Settings& attributes, const BoxGrid& models,
                       const NamedLayout& named) {
  if (!attributes.has("task_points")) return models;
  if (named.layout != PointLayout::nodes) {
    throw attributes.error(
        "task_points",
        std::format("only predictions on nodes can be lifted, and `grid` is {}", named.name),
        "remove it, and give the inputs and the predictions on one grid");
  }
  const Range range{.min = static_cast<double>(std::ranges::max(models.shape())), .max = 1 << 14};
  const int64_t points = attributes.integer("task_points", 0, range);
  return models.with_shape({points, points});
}

double read_wall_offset(const Settings& attributes, const NamedLayout& named) {
  const double offset = attributes.number("wall_offset", 0, non_negative);
  if (offset == 0 || named.layout == PointLayout::centres) return offset;
  throw attributes.error("wall_offset",
                         std::format("applies to cell centres, and `grid` is {}", named.name),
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
      : layout_(read_layout(attributes)),
        model_grid_(even_grid(prediction, read_lengths(attributes, 2), layout_.layout)),
        grid_(read_task_grid(attributes, model_grid_, layout_)),
        average_name_(attributes.choice("face_average", "arithmetic", {"arithmetic", "harmonic"})),
        wall_offset_(read_wall_offset(attributes, layout_)),
        is_darcy_(reaction == Reaction::none) {
    if (is_darcy_) {
      notes_.emplace_back("Darcy flow is linear, so its proxy amounts to a direct solve");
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

  std::vector<int64_t> task_shape() const override { return grid_.shape(); }

  std::unique_ptr<Physics> pose(const CaseInputs& inputs) const override {
    return std::make_unique<SteadyPhysics>(equation_of(inputs));
  }

  std::unique_ptr<ProxySolver> proxy_solver(const std::vector<CaseInputs>& cases,
                                            const ProxyOptions& options) const override {
    std::vector<Ladder> ladders;
    ladders.reserve(cases.size());
    for (const CaseInputs& inputs : cases) ladders.push_back(steady_ladder(equation_of(inputs)));
    const auto tasks = [this](const Tensor& predictions) {
      return transfer(predictions.to(at::kDouble), model_grid_, grid_, 2, by_sines);
    };
    return climb(std::move(ladders), tasks, options);
  }

  Tensor solve(const CaseInputs& inputs, int64_t refinement) const override {
    if (refinement == 1) return solve_steady(equation_of(inputs));
    const SteadyEquation fine = refine_equation(equation_of(inputs), refinement);
    return transfer(solve_steady(fine), fine.grid, grid_, 0, by_cubics);
  }

  Tensor truncate(const Tensor& state) const override {
    return transfer(state, grid_, model_grid_, 0, by_sines);
  }

  std::vector<AxisCoordinates> coordinates() const override {
    const auto along = [&](const BoxGrid& grid, int axis, const std::string& name) {
      return AxisCoordinates{
          .axis = name,
          .values = grid.lines[axis].coordinates(),
          .remedy = std::format(
              "set `grid`, now {}, to where the entries lie: nodes (0 to L), cell_centred (h/2 to "
              "L - h/2) or omit_far_boundary (0 to L - h); and `length_{}`, now {}, to L; if the "
              "first wall is not at 0, subtract its place from the coordinates",
              layout_.name, name, grid.lines[axis].length())};
    };
    std::vector axes = {along(model_grid_, 0, "x"), along(model_grid_, 1, "y")};
    if (is_lifted()) axes.insert(axes.end(), {along(grid_, 0, "x"), along(grid_, 1, "y")});
    return axes;
  }

  std::vector<std::string> description() const override {
    const std::string lifted =
        std::format("; predictions are lifted from {} x {} by sine series",
                    model_grid_.lines[0].points, model_grid_.lines[1].points);
    return {std::format("-div(a grad u){} = f on [0, {}] x [0, {}], with u = 0 {} the boundary",
                        is_darcy_ ? "" : " + lambda u + gamma u^3", grid_.lines[0].length(),
                        grid_.lines[1].length(),
                        wall_offset_ > 0 ? std::format("at {:g} beyond", wall_offset_) : "on"),
            std::format("{} x {} {}, spaced {:.6g} and {:.6g}{}", grid_.lines[0].points,
                        grid_.lines[1].points, layout_.summary, grid_.lines[0].spacing(),
                        grid_.lines[1].spacing(), is_lifted() ? lifted : ""),
            std::format("five-point differences with {} face averages, solved by CG with multigrid",
                        average_name_)};
  }

  std::vector<std::string> notes() const override { return notes_; }

  std::vector<std::string> estimate_names() const override {
    return {std::string(variational_common), std::string(variational_adapted)};
  }

  bool certifiable() const override { return true; }

  /// Two hierarchies of 18 values a point, CG's vectors and the certificate's intervals. The rare
  /// sparse factor is not counted.
  int64_t working_values() const override { return 64 * framed(grid_, 0) * framed(grid_, 1); }

  const BoxGrid& grid() const override { return grid_; }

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
  bool is_lifted() const { return grid_ != model_grid_; }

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

  NamedLayout layout_;
  BoxGrid model_grid_;
  BoxGrid grid_;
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
