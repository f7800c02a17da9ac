#include "jobs/figures/solution_scene.hpp"

#include <algorithm>
#include <format>

#include "equation/axes.hpp"
#include "io/scattered_points.hpp"
#include "jobs/figures/domain_scene.hpp"
#include "jobs/figures/shown_solutions.hpp"
#include "jobs/figures/slicing.hpp"
#include "jobs/prediction/locations.hpp"
#include "jobs/prediction/predict.hpp"
#include "jobs/reference/solution_points.hpp"

namespace residua {
namespace {

constexpr int64_t shown_frames = 4;
constexpr int64_t curve_points = 2001;
/// Along each axis of a square map. A shape's outline hides the steps of a finer one.
constexpr double box_pixels = 257;
constexpr double shape_pixels = 361;
/// Along each axis of a stored grid.
constexpr int64_t most_pixels = 1025;

std::vector<std::string> held_axes(const Slices& slices, const std::vector<Axis>& axes) {
  std::vector<std::string> held = names_of(axes);
  std::erase_if(held, [&](const std::string& name) { return !slices.contains(name); });
  return held;
}

bool is_in_space(const Axis& axis) { return axis.name != "t" && !axis.is_parameter; }

/// A straight line through space. Shape of `ends`: [2, axes in space].
struct Cut {
  std::string name;
  Tensor ends;
};

Cut read_cut(const std::string& text, QuantityReader& reader, const std::vector<Axis>& axes) {
  std::vector<Axis> space = axes;
  std::erase_if(space, std::not_fn(is_in_space));
  const auto refusal = [&](const std::string& cause) {
    return InputError({.place = "--cut",
                       .cause = cause,
                       .remedy = space.size() < 2
                                     ? "choose times with --at instead"
                                     : std::format("write two points of the domain as {0}:{0}",
                                                   join(names_of(space), ","))});
  };
  if (space.size() < 2) throw refusal("the problem has no two axes in space");
  std::vector<Tensor> ends;
  std::vector<std::string> names;
  for (const std::string& end : split_outside_brackets(text, ':')) {
    const std::vector<double> point = reader.numbers(end, "--cut");
    if (point.size() != space.size()) throw refusal("`" + end + "` is not a point in space");
    for (std::size_t a = 0; a < space.size(); ++a) {
      const double rounding = 1e-6 * (space[a].max - space[a].min);
      if (point[a] >= space[a].min - rounding && point[a] <= space[a].max + rounding) continue;
      throw refusal("`" + end + "` lies outside the domain");
    }
    ends.push_back(at::tensor(point));
    names.push_back("(" + join(split_outside_brackets(end, ',')) + ")");
  }
  if (ends.size() != 2 || ends[0].equal(ends[1])) throw refusal("`" + text + "` is not a line");
  return {join(names, " to "), at::stack(ends)};
}

/// A request, read.
struct FigurePlan {
  std::vector<Quantity> quantities;
  std::vector<Quantity> residuals;
  std::vector<Quantity> flow;
  std::vector<Cut> cuts;
  Slices given;
};

FigurePlan plan_of(const ContinuousSolution& solution, const FigureRequest& request) {
  const Problem& problem = solution.problem();
  QuantityReader reader(solution.settings(), problem, solution.learned());
  FigurePlan plan;
  for (const std::string& text : request.fields) {
    plan.quantities.push_back(reader.quantity(text, "--field"));
  }
  if (request.fields.empty()) plan.quantities = field_quantities(problem);
  for (const Family& family : problem.families) {
    if (!request.residuals || family.role != Role::equation) continue;
    plan.residuals.push_back(reader.residual(family));
  }
  plan.given = reader.slices(request.at, solution.axes(), "--at");
  const Slices slices = shown_slices(solution.axes(), plan.given, nullptr, shown_frames);
  for (const std::string& text : request.cuts) {
    plan.cuts.push_back(read_cut(text, reader, solution.axes()));
  }
  if (!request.streamlines) return plan;
  for (const std::string& text : split_outside_brackets(*request.streamlines, ',')) {
    plan.flow.push_back(reader.quantity(text, "--streamlines"));
  }
  const auto is_drawn = [&](const Axis& a) { return is_in_space(a) && !slices.contains(a.name); };
  if (plan.flow.size() != 2 || std::ranges::count_if(solution.axes(), is_drawn) != 2) {
    throw InputError({.place = "--streamlines",
                      .cause = "they need a map of two axes in space, and a component along each",
                      .remedy = "write two expressions, as in u,v, and leave two such axes free"});
  }
  return plan;
}

/// An even grid with about a point for each pixel.
GridSolution raster_of(const ContinuousSolution& solution, const Slices& slices) {
  std::vector<Axis> free = solution.axes();
  std::erase_if(free, [&](const Axis& axis) { return slices.contains(axis.name); });
  if (free.size() == 1) return own_grid(solution, {curve_points}, slices);
  const double pixels = solution.problem().geometry ? shape_pixels : box_pixels;
  double stretch = 1;
  if (is_in_space(free[0])) {
    const double aspect = (free[0].max - free[0].min) / (free[1].max - free[1].min);
    stretch = std::sqrt(std::clamp(aspect, 1 / 6.0, 6.0));
  }
  return own_grid(solution, {std::llround(pixels * stretch), std::llround(pixels / stretch)},
                  slices);
}

bool names_values_alone(const Quantity& quantity) {
  return std::ranges::all_of(quantity.expression.derivatives(),
                             [](const Derivative& d) { return total_order(d.orders) == 0; });
}

/// Puts quantities of a solution, and of its reference, into views.
class SolutionPainter {
 public:
  SolutionPainter(const ContinuousSolution& solution, FigurePlan plan,
                  const std::optional<Comparison>& reference)
      : solution_(solution), plan_(std::move(plan)), scene_(outlined_scene(solution.problem())) {
    if (reference) continuous_ = reference->continuous;
    // Interpolation would pass its own error off as the solution's.
    if (reference && (!continuous_ || continuous_->is_interpolated())) {
      stored_ = within_axes(reference->stored, solution.axes());
    }
    slices_ =
        shown_slices(solution.axes(), plan_.given, stored_ ? &*stored_ : nullptr, shown_frames);
    if (stored_ && !stored_->is_scattered && !has_slices(*stored_, slices_)) {
      scene_.notes.emplace_back("drawn without its reference, whose grid lacks a value of --at");
      stored_.reset();
    }
    if (stored_) stored_ = sliced(*stored_, slices_, most_pixels);
    if (stored_ && solution.problem().geometry) stored_ = as_points(*stored_);
    if (solution.is_interpolated()) scene_.notes.emplace_back(interpolation_note);
  }

  Scene paint() && {
    paint_fields();
    for (const Cut& cut : plan_.cuts) paint_cut(cut);
    return std::move(scene_);
  }

 private:
  static GridSolution as_points(GridSolution solution) {
    const Tensor points = points_of(solution);
    for (int64_t a = 0; a < points.size(1); ++a)
      solution.coordinates[a].values = points.select(1, a);
    for (NamedTensor& field : solution.fields) field.values = field.values.flatten();
    solution.scores.clear();
    solution.is_scattered = true;
    return solution;
  }

  /// A quantity at the stored reference's points, from the solution and from that reference.
  GridSolution beside_stored(const Quantity& quantity) const {
    GridSolution both = predict(solution_, {quantity}, *stored_);
    const Tensor known = values_at(quantity.expression, solution_.problem().parameters,
                                   points_of(*stored_), [&](const Derivative& d, const Tensor&) {
                                     return stored_->fields[d.field].values.flatten();
                                   });
    both.fields.push_back({"reference", known.reshape(stored_->shape())});
    return both;
  }

  /// The solution's values of each quantity, and the reference's of the first `compared`.
  std::vector<std::vector<NamedTensor>> values_on(const GridSolution& points,
                                                  const std::vector<Quantity>& quantities,
                                                  std::size_t compared) const {
    std::vector<std::vector<NamedTensor>> columns;
    if (quantities.empty()) return columns;
    for (const NamedTensor& own : predict(solution_, quantities, points).fields) {
      columns.push_back({own});
    }
    // Finite elements have no derivative above the second.
    for (std::size_t k = 0; k < compared; ++k) {
      if (std::ranges::any_of(quantities[k].expression.derivatives(),
                              [](const Derivative& d) { return total_order(d.orders) > 2; })) {
        continue;
      }
      const Tensor rows = columns[k][0].values.flatten().isnan().logical_not();
      const Tensor places = points_of(points);
      const Tensor known = continuous_->values({quantities[k].expression}, places,
                                               rows & ~continuous_->are_beyond_axes(places));
      columns[k].push_back({"reference", known.reshape(points.shape())});
    }
    return columns;
  }

  void paint_fields() {
    const std::vector<std::string> held = held_axes(slices_, solution_.axes());
    const GridSolution raster = raster_of(solution_, slices_);
    const auto add = [&](const std::string& name, const char* style, GridSolution shown) -> View& {
      return scene_.views.emplace_back(name, style, std::move(shown), held);
    };
    const auto on_raster = [&](std::vector<NamedTensor> fields) {
      return GridSolution{.coordinates = raster.coordinates, .fields = std::move(fields)};
    };
    std::vector<Quantity> all = plan_.quantities;
    all.insert(all.end(), plan_.flow.begin(), plan_.flow.end());
    all.insert(all.end(), plan_.residuals.begin(), plan_.residuals.end());
    const bool compares = continuous_ && !continuous_->is_interpolated();
    const auto columns = values_on(raster, all, compares ? plan_.quantities.size() : 0);
    auto next = columns.begin();
    for (const Quantity& quantity : plan_.quantities) {
      View& view = add(quantity.name, "field", on_raster(*next++));
      if (stored_ && names_values_alone(quantity)) {
        (stored_->is_scattered ? view.samples.emplace() : view.shown) = beside_stored(quantity);
      }
      scene_.has_reference |= view.samples || view.shown.fields.size() > 1;
    }
    if (!plan_.flow.empty()) {
      add(join(names_of(plan_.flow)), "streamlines", on_raster({next[0][0], next[1][0]}));
      next += 2;
    }
    for (const Quantity& residual : plan_.residuals) {
      add(residual.name, "residual", on_raster(*next++));
    }
  }

  /// Along the one coordinate that changes, or else the distance.
  void paint_cut(const Cut& cut) {
    const Tensor shares = at::linspace(0, 1, curve_points, at::kDouble);
    const Tensor step = cut.ends[1] - cut.ends[0];
    const Tensor places = cut.ends[0] + shares.unsqueeze(1) * step;
    GridSolution line{.is_scattered = true};
    GridSolution shown;
    Slices frames;
    NamedTensor abscissa{"distance", shares * step.norm()};
    for (const Axis& axis : solution_.axes()) {
      if (is_in_space(axis)) {
        const int64_t k = std::ssize(line.coordinates);
        line.coordinates.push_back({axis.name, places.select(1, k)});
        if (step.count_nonzero().item<int64_t>() == 1 && step[k].item<double>() != 0) {
          abscissa = line.coordinates.back();
        }
        continue;
      }
      frames[axis.name] = slices_.contains(axis.name) ? slices_.at(axis.name)
                                                      : read_back(values_along(axis, shown_frames));
      shown.coordinates.push_back({axis.name, at::tensor(frames[axis.name])});
    }
    const std::vector<std::string> held = names_of(shown.coordinates);
    shown.coordinates.push_back(abscissa);
    const auto columns = values_on(with_slices(line, solution_.axes(), frames), plan_.quantities,
                                   continuous_ ? plan_.quantities.size() : 0);
    for (const std::vector<NamedTensor>& column : columns) {
      shown.fields = column;
      for (NamedTensor& field : shown.fields) field.values = field.values.reshape(shown.shape());
      scene_.views.emplace_back(column[0].name + ", " + cut.name, "cut", shown, held);
    }
    if (line.coordinates.size() != 2) return;
    scene_.patch_axes = names_of(line.coordinates);
    scene_.patches.push_back({cut.name, "cut", cut.ends.unsqueeze(0)});
  }

  const ContinuousSolution& solution_;
  FigurePlan plan_;
  Scene scene_;
  std::optional<ContinuousSolution> continuous_;
  std::optional<GridSolution> stored_;  ///< The reference, if it is compared at its own points.
  Slices slices_;
};

/// A stored grid's values at some entries along each axis, read one entry of the first at a time.
Tensor read_entries(const Hdf5Reader& file, const std::string& name,
                    const std::vector<Tensor>& entries) {
  if (entries.size() == 1) return file.read(name).take(entries[0]);
  std::vector<Tensor> rows;
  for (int64_t i = 0; i < entries[0].numel(); ++i) {
    Tensor row = file.read_rows(name, entries[0][i].item<int64_t>(), 1);
    for (int64_t a = 1; a < std::ssize(entries); ++a) row = row.index_select(a, entries[a]);
    rows.push_back(row);
  }
  return at::cat(rows);
}

void require_same_points(const GridSolution& own, const GridSolution& reference,
                         const Path& own_file, const Path& reference_file) {
  const auto is_shared = [](const Tensor& ours, const Tensor& theirs) {
    return ours.sizes() == theirs.sizes() &&
           ours.allclose(theirs, 0, 1e-6 * ours.abs().max().item<double>());
  };
  if (own.is_scattered == reference.is_scattered &&
      std::ranges::equal(values_of(own.coordinates), values_of(reference.coordinates), is_shared)) {
    return;
  }
  throw InputError({.file = reference_file,
                    .cause = "is not on the grid of " + own_file.string(),
                    .remedy = "predict --on this reference, or plot the run itself"});
}

}  // namespace

bool FigureRequest::needs_only(const std::vector<std::string>& names) const {
  const auto is_stored = [&](const std::string& field) { return std::ranges::count(names, field); };
  return cuts.empty() && !streamlines && !residuals && std::ranges::all_of(fields, is_stored);
}

void check_request(const ContinuousSolution& solution, const FigureRequest& request) {
  plan_of(solution, request);
}

Scene scene_of(const ContinuousSolution& solution, const FigureRequest& request,
               const std::optional<Comparison>& reference) {
  return SolutionPainter(solution, plan_of(solution, request), reference).paint();
}

std::vector<std::string> stored_names(const Hdf5Reader& result, const Problem& problem) {
  const std::string group = dataset_of_field(result, "");
  std::vector<std::string> names = problem.fields;
  for (const std::string& name : result.members(group.empty() ? "" : "fields")) {
    if (result.has_dataset(group + name) && std::ranges::count(names, name) == 0 &&
        std::ranges::count(problem.axes, name, &Axis::name) == 0) {
      names.push_back(name);
    }
  }
  return names;
}

Scene scene_of_stored(const Hdf5Reader& result, const FigureRequest& request,
                      const Path& reference) {
  const Value settings = stored_settings(result);
  const Problem problem = read_problem(Settings(settings));
  const std::vector<std::string> available = stored_names(result, problem);
  if (!request.needs_only(available)) {
    throw InputError({.file = result.path(),
                      .cause = "holds only values of " + join(available),
                      .remedy = "name those with --field, or plot the run itself"});
  }
  std::vector<std::string> names = request.fields.empty() ? available : request.fields;
  Scene scene = outlined_scene(problem);
  GridSolution own = read_locations(result, scene.axes, problem.fields);
  if (own.is_scattered) {
    for (const std::string& name : names) {
      own.fields.push_back({name, result.read(dataset_of_field(result, name))});
    }
  }
  std::optional<GridSolution> known;
  if (!reference.empty()) {
    known = read_fields(reference, problem);
    scene.notes = known->notes;
    scene.has_reference = true;
    if (own.is_scattered) own = regularised(own, result.path());  // In the reference's order.
    require_same_points(own, *known, result.path(), reference);
  }

  std::vector<Axis> axes = problem.axes;
  for (std::size_t a = 0; a < axes.size(); ++a) {
    axes[a].min = own.coordinates[a].values.min().item<double>();
    axes[a].max = own.coordinates[a].values.max().item<double>();
  }
  const Slices given = QuantityReader(settings, problem).slices(request.at, axes, "--at");
  if (own.is_scattered && !has_slices(own, given)) {
    throw InputError({.file = result.path(),
                      .cause = "has no points at a value of --at",
                      .remedy = "choose values that its points have, or plot the run itself"});
  }
  const Slices slices = shown_slices(axes, given, &own, shown_frames);
  if (known) known = sliced(*known, slices, most_pixels);
  if (own.fields.empty()) {
    const std::vector<Tensor> entries = sliced_entries(own, slices, most_pixels);
    for (std::size_t a = 0; a < entries.size(); ++a) own = at_entries(own, a, entries[a]);
    for (const std::string& name : names) {
      own.fields.push_back({name, read_entries(result, name, entries)});
    }
  } else {
    own = sliced(own, slices, most_pixels);
  }

  for (const NamedTensor& field : own.fields) {
    View view{.name = field.name,
              .shown = {.coordinates = own.coordinates,
                        .fields = {field},
                        .is_scattered = own.is_scattered},
              .held = held_axes(slices, axes)};
    const auto index = std::ranges::find(problem.fields, field.name) - problem.fields.begin();
    if (known && index < std::ssize(known->fields))
      view.shown.fields.push_back(known->fields[index]);
    scene.views.push_back(std::move(view));
  }
  return scene;
}

}  // namespace residua
