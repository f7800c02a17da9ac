#include "jobs/ranking/finer_inputs.hpp"

#include <algorithm>
#include <format>

#include "io/toml.hpp"
#include "jobs/ranking/case_array.hpp"
#include "jobs/ranking/grid_change.hpp"

namespace residua {
namespace {

/// The grids of the inputs and of the models.
struct TwoGrids {
  GridChange down;
  GridChange up;
  int64_t frame_axes;
  /// Of their points along the first axis.
  double ratio;
};

class RestrictedSolver final : public ProxySolver {
 public:
  RestrictedSolver(std::unique_ptr<ProxySolver> fine, std::unique_ptr<ProxySolver> coarse,
                   TwoGrids grids)
      : fine_(std::move(fine)), coarse_(std::move(coarse)), grids_(std::move(grids)) {}

  Tensor tasks(const Tensor& predictions) const override { return coarse_->tasks(predictions); }
  Tensor weights() const override { return coarse_->weights(); }

  Proxies improve(const ProxyRequest& request) override {
    ProxyRequest lifted = request;
    lifted.anchors = grids_.up.linear(request.anchors, request.anchors.dim() - grids_.frame_axes);
    Proxies found = fine_->improve(lifted);
    for (Tensor* fields :
         {&found.values, &found.errors, &found.input_errors, &found.alternatives}) {
      if (fields->defined()) *fields = grids_.down(*fields);
    }
    for (ProxyStatus& status : found.status) status.refinement *= grids_.ratio;
    return found;
  }

  Tensor state(int64_t index) override { return grids_.down(fine_->state(index)); }

 private:
  std::unique_ptr<ProxySolver> fine_;
  std::unique_ptr<ProxySolver> coarse_;
  TwoGrids grids_;
};

class FinerInputs final : public PhysicsFamily {
 public:
  FinerInputs(std::unique_ptr<PhysicsFamily> fine, std::unique_ptr<PhysicsFamily> coarse,
              TwoGrids grids)
      : fine_(std::move(fine)), coarse_(std::move(coarse)), grids_(std::move(grids)) {}

  std::vector<InputLayout> inputs() const override { return fine_->inputs(); }
  std::vector<int64_t> task_shape() const override { return coarse_->task_shape(); }
  std::vector<int64_t> frame_shape() const override { return coarse_->frame_shape(); }

  std::unique_ptr<Physics> pose(const CaseInputs& inputs) const override {
    return coarse_->pose(restricted(inputs));
  }

  bool steps_in_batches() const override { return fine_->steps_in_batches(); }

  std::unique_ptr<ProxySolver> proxy_solver(const std::vector<CaseInputs>& cases,
                                            const ProxyOptions& options) const override {
    std::vector<CaseInputs> coarse_cases;
    coarse_cases.reserve(cases.size());
    for (const CaseInputs& inputs : cases) coarse_cases.push_back(restricted(inputs));
    return std::make_unique<RestrictedSolver>(fine_->proxy_solver(cases, options),
                                              coarse_->proxy_solver(coarse_cases, options), grids_);
  }

  Tensor solve(const CaseInputs& inputs, int64_t refinement) const override {
    return grids_.down(fine_->solve(inputs, refinement));
  }

  Tensor truncate(const Tensor& state) const override { return coarse_->truncate(state); }

  std::vector<AxisCoordinates> coordinates() const override {
    std::vector<AxisCoordinates> axes = coarse_->coordinates();
    for (AxisCoordinates& axis : fine_->coordinates()) {
      if (axis.axis != "time") axes.push_back(std::move(axis));
    }
    return axes;
  }

  std::vector<std::string> description() const override {
    std::vector<std::string> lines = coarse_->description();
    lines.push_back(std::format(
        "the inputs are finer: the proxy is found on their {}, and taken to the models' {} {}",
        describe(fine_->frame_shape()), describe(frame_shape()), grids_.down.description()));
    return lines;
  }

  std::vector<std::string> notes() const override { return coarse_->notes(); }
  std::vector<std::string> estimate_names() const override { return coarse_->estimate_names(); }
  bool certifiable() const override { return coarse_->certifiable(); }

  int64_t working_values() const override {
    return fine_->working_values() + 8 * c10::multiply_integers(fine_->task_shape());
  }

 private:
  CaseInputs restricted(CaseInputs inputs) const {
    for (auto& [name, values] : inputs) {
      if (values.dim() > 0) values = grids_.down.linear(values, 0);
    }
    return inputs;
  }

  std::unique_ptr<PhysicsFamily> fine_;
  std::unique_ptr<PhysicsFamily> coarse_;
  TwoGrids grids_;
};

/// One number for all axes, or one for each. A file keeps a list as text.
std::vector<int64_t> read_input_points(const Settings& attributes, at::IntArrayRef models) {
  const Value* given = attributes.raw("input_points");
  const Settings source = given->is<std::string>()
                              ? Settings(parse_assignment("input_points=" + describe(*given)))
                              : attributes;
  std::vector<int64_t> points = source.integers("input_points", {}, {.min = 1, .max = 1 << 20});
  if (points.size() == 1) points.resize(models.size(), points.front());
  if (models.empty() || !std::ranges::equal(points, models, std::greater_equal<>())) {
    throw attributes.error(
        "input_points",
        std::format("is {}, but the models have {} points", describe(*given), describe(models)),
        "give at least as many, for all axes of space or for each");
  }
  attributes.record("input_points", input_points_of(points));
  return points;
}

}  // namespace

std::unique_ptr<PhysicsFamily> make_library_family(const PhysicsKind& kind,
                                                   const Settings& attributes,
                                                   at::IntArrayRef prediction) {
  std::unique_ptr<PhysicsFamily> coarse = kind.make(attributes, prediction);
  if (!attributes.has("input_points")) return coarse;

  const int64_t first = kind.axes.front().name == "time" ? 1 : 0;
  const at::IntArrayRef frame = prediction.slice(first);
  if (frame != coarse->frame_shape()) {
    throw attributes.error("task_points", "does not go with inputs finer than the predictions",
                           "leave it out, since the proxy is found on the inputs' grid");
  }
  const std::vector<int64_t> points =
      read_input_points(attributes, frame.slice(0, count_space_axes(names_of(kind.axes))));
  std::vector<int64_t> fine_prediction = prediction.vec();
  std::ranges::copy(points, fine_prediction.begin() + first);
  const at::IntArrayRef fine_frame = at::IntArrayRef(fine_prediction).slice(first);

  Value shared = attributes.resolved();
  shared["physics"] = std::string(kind.name);
  shared.erase("task_points");
  shared.erase("substeps");  // They belong to the models' grid.
  return std::make_unique<FinerInputs>(
      kind.make(Settings(shared), fine_prediction), std::move(coarse),
      TwoGrids{.down = GridChange(shared, fine_frame, frame),
               .up = GridChange(shared, frame, fine_frame),
               .frame_axes = std::ssize(frame),
               .ratio = static_cast<double>(points.front()) / static_cast<double>(frame.front())});
}

Value input_points_of(at::IntArrayRef points) {
  const bool are_equal = std::ranges::count(points, points.front()) == std::ssize(points);
  return are_equal ? Value(points.front()) : Value::array_of(points.vec());
}

}  // namespace residua
