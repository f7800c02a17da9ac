#include "solvers/tangent/points/point_family.hpp"

#include <algorithm>
#include <format>

#include "equation/domain.hpp"
#include "equation/free_constants.hpp"
#include "solvers/tangent/equation/discrete_case.hpp"
#include "solvers/tangent/points/point_physics.hpp"

namespace residua {
namespace {

class PointProxies final : public ProxySolver {
 public:
  explicit PointProxies(std::vector<PointCase> cases)
      : cases_(std::move(cases)), states_(cases_.size()), input_errors_(cases_.size()) {}

  Tensor tasks(const Tensor& predictions) const override {
    std::vector<Tensor> each;
    each.reserve(cases_.size());
    for (int64_t c = 0; const PointCase& posed : cases_) {
      each.push_back(posed.task(predictions[c++].to(at::kDouble)));
    }
    return at::stack(each);
  }

  Tensor weights() const override {
    std::vector<Tensor> each(cases_.size());
    std::ranges::transform(cases_, each.begin(), &PointCase::weights);
    return at::stack(each);
  }

  Proxies improve(const ProxyRequest& request) override {
    const Tensor values = request.anchors.cpu().clone();
    Proxies found{.values = values,
                  .errors = at::zeros_like(values).unsqueeze(1),
                  .input_errors = at::zeros_like(values).unsqueeze(1)};
    for (int64_t r = 0; const int64_t c : request.cases) {
      PointCase& posed = cases_[c];
      ProxyStatus& status = found.status.emplace_back();
      try {
        const PointCase::Solved solved = posed.solve_next(
            request.wanted[r] / std::max(posed.norm(values[r]), request.wanted[r]));
        if (!states_[c].defined()) input_errors_[c] = posed.input_error();
        states_[c] = solved.state;
        values[r].copy_(posed.task(solved.state));
        found.errors[r].copy_(solved.error);
        if (input_errors_[c].defined()) found.input_errors[r].copy_(input_errors_[c]);
        status.next_work = (posed.layout().time ? 100 : 10) * solved.unknowns;
      } catch (const SolveFailure& failure) {
        status.failure = failure.what();
      }
      ++r;
    }
    return found;
  }

  Tensor state(int64_t index) override { return states_[index]; }

 private:
  std::vector<PointCase> cases_;
  std::vector<Tensor> states_;
  std::vector<Tensor> input_errors_;
};

class PointFamily final : public PhysicsFamily {
 public:
  PointFamily(const Settings& attributes, DeclaredProblem declared, at::IntArrayRef prediction)
      : declared_(std::move(declared)), points_(prediction[problem().has_time() ? 1 : 0]) {
    layout_.has_field_axis = prediction.size() > (problem().has_time() ? 2 : 1);
    for (const int64_t c :
         declared_.stored_components(attributes, prediction, layout_.has_field_axis)) {
      layout_.stored.push_back(declared_.components()[c]);
    }
    if (problem().has_time()) layout_.time = declared_.timeline(attributes, prediction.front());
  }

  std::vector<InputLayout> inputs() const override {
    std::vector<InputLayout> layouts;
    for (const Axis& axis : space_axes(problem())) {
      layouts.push_back({.name = axis.name, .shape = {points_}, .is_coordinate = true});
    }
    std::ranges::move(declared_.input_layouts(layout_.stored, {points_}, frame_shape()),
                      std::back_inserter(layouts));
    return layouts;
  }

  std::vector<int64_t> frame_shape() const override {
    if (!layout_.has_field_axis) return {points_};
    return {points_, std::ssize(layout_.stored)};
  }

  std::vector<int64_t> task_shape() const override {
    std::vector<int64_t> shape = frame_shape();
    if (layout_.time && layout_.time->judges_all_frames)
      shape.insert(shape.begin(), layout_.time->frames);
    return shape;
  }

  std::unique_ptr<Physics> pose(const CaseInputs& inputs) const override {
    return point_physics({declared_, layout_, inputs});
  }

  std::unique_ptr<ProxySolver> proxy_solver(const std::vector<CaseInputs>& cases,
                                            const ProxyOptions& /*options*/) const override {
    std::vector<PointCase> posed;
    posed.reserve(cases.size());
    for (const CaseInputs& inputs : cases) posed.emplace_back(declared_, layout_, inputs);
    return std::make_unique<PointProxies>(std::move(posed));
  }

  /// Its error falls with the refinement as that of a grid of fourth order would.
  Tensor solve(const CaseInputs& inputs, int64_t refinement) const override {
    return PointCase(declared_, layout_, inputs).solve_to(1e-4 / std::pow(refinement, 4)).state;
  }

  Tensor truncate(const Tensor& state) const override {
    return layout_.time ? layout_.time->stored(state) : state;
  }

  std::vector<AxisCoordinates> coordinates() const override {
    if (!layout_.time) return {};
    return {{.axis = "time",
             .values = layout_.time->coordinates().values,
             .remedy = "make t in [domain] run from the first frame to the last"}};
  }

  std::vector<std::string> description() const override {
    std::vector<std::string> lines = declared_.equation_lines();
    lines.push_back(std::format("the models give {} at {} points",
                                join(declared_.names_of(layout_.stored)), points_));
    if (layout_.time) lines.push_back(layout_.time->description());
    lines.emplace_back("adaptive finite elements of degrees 2 and 3; corrected in full");
    for (const std::string& field : fields_with_free_constants(problem())) {
      lines.push_back(field + " has a free constant, and is compared without its mean");
    }
    return lines;
  }

  std::vector<std::string> notes() const override {
    return layout_.time ? layout_.time->notes() : std::vector<std::string>();
  }

 private:
  const Problem& problem() const { return declared_.as_written(); }

  DeclaredProblem declared_;
  int64_t points_;
  PointsLayout layout_;
};

}  // namespace

bool is_on_points(const Settings& attributes, const DeclaredProblem& declared) {
  const bool suits_grid = is_plain_box(declared.as_written());
  if (!attributes.has("models_on")) return !suits_grid;
  const bool is_asked = attributes.choice("models_on", "", {"grid", "points"}) == "points";
  if (!is_asked && !suits_grid) {
    throw attributes.error("models_on", "no grid follows a shape, or a condition on part of a side",
                           "store the predictions at points of the domain, as [case, point]");
  }
  if (is_asked && space_axes(declared.as_written()).size() < 2) {
    throw attributes.error("models_on", "points need two or three axes in space",
                           "interpolate the predictions to an even grid");
  }
  return is_asked;
}

std::unique_ptr<PhysicsFamily> make_point_family(const Settings& attributes,
                                                 DeclaredProblem declared,
                                                 at::IntArrayRef prediction) {
  return std::make_unique<PointFamily>(attributes, std::move(declared), prediction);
}

}  // namespace residua
