#include "jobs/import/input_grid.hpp"

#include <algorithm>
#include <format>
#include <numeric>
#include <ranges>

#include "jobs/import/library_cases.hpp"
#include "rank/field_mismatch.hpp"
#include "solvers/tangent/equation/declared_problem.hpp"

namespace residua {
namespace {

/// A physics' inputs do not depend on the frames, which are known only once the models are.
constexpr int64_t any_frames = 3;

StoredArray first_predictions(const ImportRequest& request) {
  const ModelRequest& model = request.models.at(0);
  if (!model.values.defined() && torch_format(model.file) == TorchFormat::script) {
    throw InputError(
        {.file = model.file,
         .cause = "is a program, and no input is a field that could tell its grid",
         .remedy = "store `initial`, or a coefficient field, in the file of --inputs"});
  }
  return array_of(model);
}

class GridFinder {
 public:
  GridFinder(const ImportRequest& request, const InputArrays& arrays, const Value& attributes,
             PhysicsKind kind)
      : request_(request), arrays_(arrays), attributes_(attributes), kind_(std::move(kind)) {
    grid_.axes = names_of(kind_.axes);
    grid_.axes.insert(grid_.axes.begin(), "case");
    find_grid();
  }

  const InputGrid& grid() const { return grid_; }

 private:
  /// The input whose shape tells the grid. Nothing if all are numbers.
  std::optional<std::string> grid_input() const;
  void find_grid();
  void find_declared_grid();
  void take_grid(const StoredArray& stored, const StatedAxes& stated, const AxisNames& axes);

  const ImportRequest& request_;
  const InputArrays& arrays_;
  const Value& attributes_;
  PhysicsKind kind_;
  InputGrid grid_;
};

std::optional<std::string> GridFinder::grid_input() const {
  std::vector<std::string> names = {"forcing", "diffusion"};
  if (grid_.has_time()) names = {"initial"};
  std::erase_if(names,
                [&](const std::string& name) { return request_.settings.find("inputs." + name); });
  for (const std::string& name : names) {
    if (const auto stored = arrays_.find(name); stored && !is_one_number(*stored)) return name;
  }
  for (const std::string& name : names | std::views::reverse) {
    const bool can_be_fitted = request_.is_for_calibration && name == "forcing";
    if (!arrays_.find(name) && !can_be_fitted) throw arrays_.missing(name, kind_.name);
  }
  return std::nullopt;
}

void GridFinder::find_grid() {
  if (kind_.axes_from) return find_declared_grid();
  const std::optional<std::string> field = grid_input();
  if (!field) {
    const ModelRequest& model = request_.models.at(0);
    return take_grid(first_predictions(request_), {model.name, model.axes}, grid_.axes);
  }
  const std::string& name = *field;
  const std::optional<StoredArray> stored = arrays_.find(name);
  const AxisNames axes = input_axes(grid_.axes, grid_.axes.size());
  const StatedAxes stated = stated_axes(name, request_);
  if (kind_.name == "compressible" && axes.size() == 3 && stored->shape.size() == 4 &&
      std::ranges::count(stored->shape, 1) == 0) {
    throw stored->error("shape is " + describe(stored->shape) + ", but the flow is declared in 1D",
                        "for a 2D grid, add --set length_y=LENGTH");
  }
  take_grid(*stored, stated, axes);
}

/// From `initial`, or else a coefficient field, or else the first model's predictions.
void GridFinder::find_declared_grid() {
  const DeclaredProblem declared{Settings(attributes_)};
  const int64_t space = count_space_axes(grid_.axes) + std::ranges::count(grid_.axes, "point");
  const auto make_room_for_fields = [&](const StoredArray& stored, int64_t others) {
    if (!kind_.may_add_fields() || axes_per_case(stored) <= others) return;
    kind_.axes.push_back({"field"});
    grid_.axes.emplace_back("field");
  };
  if (const auto initial = grid_.has_time() ? arrays_.find("initial") : std::nullopt;
      initial && !is_one_number(*initial)) {
    make_room_for_fields(*initial, space);
    return take_grid(*initial, stated_axes("initial", request_),
                     input_axes(grid_.axes, grid_.axes.size()));
  }
  for (const std::string& name : declared.coefficients()) {
    const std::optional<StoredArray> stored = arrays_.find(name);
    if (!stored || axes_per_case(*stored) == 0) continue;
    if (grid_.axes.back() == "field") grid_.shape = {std::ssize(declared.as_written().fields)};
    return take_grid(*stored, stated_axes(name, request_), input_axes(grid_.axes, space));
  }
  const ModelRequest& model = request_.models.at(0);
  const StoredArray stored = first_predictions(request_);
  make_room_for_fields(stored, std::ssize(grid_.axes) - 1);
  take_grid(stored, {model.name, model.axes}, grid_.axes);
}

/// Puts the array's extents, but for cases and time, before any that the grid has.
void GridFinder::take_grid(const StoredArray& stored, const StatedAxes& stated,
                           const AxisNames& axes) {
  const ArrangedArray array(stored, stated, axes, {});
  grid_.cases = array.shape().front();
  grid_.shape.insert(grid_.shape.begin(),
                     array.shape().begin() + 1 + std::ranges::count(axes, "time"),
                     array.shape().end());

  const auto misfit = [&](const std::string& why) {
    return stored.error(
        std::format("shape is {}, read as {}: {}", describe(stored.shape), describe_axes(axes),
                    why),
        std::format("store those axes, or state their order with --axes {}=AXES", stated.subject));
  };
  for (std::size_t i = 1; i <= grid_.shape.size(); ++i) {
    const ArrayAxis& axis = kind_.axes[kind_.axes.size() - i];
    if (grid_.shape[grid_.shape.size() - i] >= axis.least) continue;
    throw misfit(std::format("the {} axis needs a length of at least {}", axis.name, axis.least));
  }
  try {
    grid_.layouts = grid_.family(Settings(attributes_), any_frames, arrays_.path())->inputs();
  } catch (const FieldMismatch&) {
    throw misfit(std::format("the last axis does not hold the fields of {}", kind_.name));
  }
}

}  // namespace

std::unique_ptr<PhysicsFamily> InputGrid::family(const Settings& attributes, int64_t frames,
                                                 const Path& file) const {
  std::vector<int64_t> prediction = shape;
  if (has_time()) prediction.insert(prediction.begin(), frames);
  const double values =
      std::accumulate(prediction.begin(), prediction.end(), 1.0, std::multiplies<>());
  if (values > LibraryLimits::case_values) {
    throw InputError(
        {.file = file,
         .cause = std::format("a prediction of shape {} passes the limit of {} numbers",
                              describe(prediction), LibraryLimits::case_values),
         .remedy = "use fewer frames, or a coarser grid"});
  }
  return physics_kind(attributes).make(attributes, prediction);
}

InputGrid find_input_grid(const ImportRequest& request, const InputArrays& arrays,
                          const Value& attributes, PhysicsKind kind) {
  return GridFinder(request, arrays, attributes, std::move(kind)).grid();
}

StatedAxes stated_axes(const std::string& input, const ImportRequest& request) {
  const std::string subject = "inputs." + input;
  const auto found = request.input_axes.find(subject);
  return {subject, found == request.input_axes.end() ? AxisNames() : found->second};
}

bool is_one_number(const StoredArray& array) {
  return std::ranges::count(array.shape, 1) == std::ssize(array.shape);
}

int64_t axes_per_case(const StoredArray& array) {
  if (array.shape.empty()) return 0;
  return std::ranges::count_if(std::span(array.shape).subspan(1), [](int64_t n) { return n != 1; });
}

AxisNames input_axes(AxisNames candidate, std::size_t per_case) {
  std::erase(candidate, "time");
  candidate.resize(std::min(per_case + 1, candidate.size()));
  return candidate;
}

}  // namespace residua
