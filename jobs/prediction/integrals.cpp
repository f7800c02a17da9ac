#include "jobs/prediction/integrals.hpp"

#include <algorithm>
#include <format>
#include <numeric>

#include "equation/axes.hpp"
#include "equation/domain.hpp"
#include "equation/interfaces.hpp"
#include "equation/narrow_features.hpp"
#include "equation/printer.hpp"
#include "jobs/prediction/box_quadrature.hpp"
#include "jobs/prediction/locations.hpp"

namespace residua {
namespace {

constexpr int64_t default_times = 11;
constexpr int64_t default_parameter_values = 5;
constexpr double most_frames = 1e5;

InputError integral_error(const Integral& integral, const std::string& cause, std::string remedy) {
  return InputError({.place = "--integrate",
                     .cause = std::format("`{}` {}", integral.name, cause),
                     .remedy = std::move(remedy)});
}

/// Where a box is first cut, by axis: evenly, and wherever the integrand or the equations jump or
/// have a feature that points could step over.
std::vector<std::vector<double>> first_breaks(const Expression& integrand, const Problem& problem,
                                              const CoordinateBox& box) {
  const auto free = std::ranges::count_if(box, [](const Bounds& x) { return x.width() > 0; });
  const int panels = free == 1 ? 32 : free == 2 ? 8 : free == 3 ? 4 : 1;
  std::vector<std::vector<double>> breaks(box.size());
  std::vector<Expression> sources{integrand};
  for (const Family& family : problem.families) {
    if (family.role == Role::equation) sources.push_back(family.residual);
  }
  for (const Expression& source : sources) {
    for (const Expression& level : level_sets(source)) {
      const std::vector<int> named = axes_named(level);
      if (named.size() == 1 && box[named[0]].width() > 0) {
        std::ranges::copy(crossings_of(level, problem.parameters, box),
                          std::back_inserter(breaks[named[0]]));
        continue;
      }
      const std::vector<CoordinateBox> cells =
          cells_around_zeros(level, problem.parameters, box, 64);
      if (cells.empty()) continue;
      const CoordinateBox hull = std::accumulate(cells.begin(), cells.end(), cells[0], hull_of);
      for (const int a : named) breaks[a].insert(breaks[a].end(), {hull[a].lower, hull[a].upper});
    }
    for (const NarrowFeature& feature : narrow_features(source, problem.parameters, box)) {
      for (std::size_t a = 0; a < box.size(); ++a) {
        if (std::isinf(feature.lengths[a])) continue;
        const Bounds& x = feature.box[a];
        breaks[a].insert(breaks[a].end(), {x.lower, x.middle(), x.upper});
      }
    }
  }
  for (std::size_t a = 0; a < box.size(); ++a) {
    const Bounds& x = box[a];
    std::vector<double> inner = std::exchange(breaks[a], {x.lower});
    if (x.width() == 0) continue;
    for (int k = 1; k < panels; ++k) inner.push_back(x.lower + x.width() * k / panels);
    std::ranges::sort(inner);
    const double gap = 1e-11 * x.width();
    for (const double place : inner) {
      if (place > breaks[a].back() + gap && place < x.upper - gap) breaks[a].push_back(place);
    }
    breaks[a].push_back(x.upper);
  }
  return breaks;
}

/// One integral, frame after frame. A frame is a box without width along the axes that are held.
class Integrator {
 public:
  Integrator(const ContinuousSolution& solution, const Integral& integral, const Slices& slices,
             int64_t budget)
      : solution_(solution),
        problem_(solution.problem()),
        integral_(integral),
        budget_(budget),
        tolerance_(solution.is_interpolated() ? 1e-6 : 1e-8),
        uses_geometry_(spans_a_shape(problem_, slices)) {
    for (const Side& side : integral.sides) {
      const auto part = problem_.geometry ? part_of(side, *problem_.geometry) : std::nullopt;
      if (part && !uses_geometry_) {
        throw integral_error(integral, "is taken over a side of a shape, which --at cannot cut",
                             "hold only times and parameters");
      }
      if (part) {
        parts_.push_back(*part);
      } else if (!is_integrated_along(problem_, side.axis) ||
                 slices.contains(problem_.axes[side.axis].name)) {
        const std::string& axis = problem_.axes[side.axis].name;
        throw integral_error(
            integral,
            std::format("is taken at fixed {}, so not over {}", axis, written(side, problem_)),
            std::format("name no such side, and choose the place with --at {}=VALUE", axis));
      }
    }
    if (!uses_geometry_) return;
    const Mesh& mesh = problem_.geometry->base_mesh();
    std::vector<Tensor> facets;
    facets.reserve(parts_.size());
    for (const int part : parts_) facets.push_back(mesh.part_facets[part]);
    simplices_ = parts_.empty() ? at::arange(mesh.cells.size(0)) : distinct_values(at::cat(facets));
  }

  QuadratureResult over(const CoordinateBox& frame) {
    if (uses_geometry_) return over_geometry(frame);
    if (integral_.sides.empty()) return over_box(integral_.expression, frame);
    QuadratureResult sum;
    for (const Side& side : integral_.sides) {
      const QuadratureResult part =
          over_box(with_normals(integral_.expression, {side}, problem_), face_of(frame, side));
      sum = {sum.value + part.value, sum.error + part.error, sum.magnitude + part.magnitude};
    }
    return sum;
  }

 private:
  Tensor finite(const Tensor& values, const Tensor& points) const {
    const Tensor bad = values.isfinite().logical_not().nonzero();
    if (bad.numel() == 0) return values;
    throw integral_error(
        integral_,
        "is not a finite number at " + written_point(points[bad[0].item<int64_t>()], problem_),
        "give it a value there, with where(a < b, p, q)");
  }

  /// On a section of a shape, what lies outside counts as zero.
  QuadratureResult over_box(const Expression& integrand, const CoordinateBox& box) const {
    const Integrand f = [&](const Tensor& points) {
      const Tensor inside = in_domain(problem_, points);
      return finite(at::where(inside, solution_.values({integrand}, points, inside)[0], 0), points);
    };
    return integrate_over_box(f, first_breaks(integrand, problem_, box), tolerance_, budget_);
  }

  /// The Gauss rule with so many points along each direction of the geometry's cells or facets.
  const Quadrature& rule(int count) {
    if (const auto kept = rules_.find(count); kept != rules_.end()) return kept->second;
    const Geometry& geometry = *problem_.geometry;
    if (parts_.empty())
      return rules_[count] = cell_quadrature(geometry.base_mesh(), simplices_, count);
    Quadrature on_sides = facet_quadrature(geometry.base_mesh(), simplices_, count);
    on_sides.points = geometry.projected(on_sides.points);
    return rules_[count] = on_sides;
  }

  /// Raises the order until two rules agree.
  QuadratureResult over_geometry(const CoordinateBox& frame) {
    constexpr int highest_count = 200;
    const Expression integrand =
        parts_.empty() ? integral_.expression
                       : with_normals(integral_.expression, integral_.sides, problem_);
    std::vector<double> corner(frame.size());
    std::ranges::transform(frame, corner.begin(), &Bounds::lower);
    const Tensor own_axes = at::tensor(problem_.geometry->frame().axes).to(at::kLong);
    const int dimension = problem_.geometry->dimension() - (parts_.empty() ? 0 : 1);
    const auto count_for = [&](double points) {
      return static_cast<int>(std::pow(points / simplices_.numel(), 1.0 / dimension));
    };
    // The first rule is already too fine to step over much.
    const int first = std::clamp(count_for(dimension == 1 ? 500 : 2e4), 3, highest_count / 2);
    const int last = std::min(count_for(static_cast<double>(budget_) / 2), highest_count);
    QuadratureResult result;
    for (int count = first;; count += count / 2) {
      const Quadrature& gauss = rule(count);
      const Tensor points = at::tensor(corner)
                                .repeat({gauss.weights.numel(), 1})
                                .index_copy_(1, own_axes, gauss.points);
      const Tensor terms =
          gauss.weights * finite(solution_.values_inside({integrand}, points)[0], points);
      const auto value = terms.sum().item<double>();
      result = {.value = value,
                .error = std::abs(value - result.value),
                .magnitude = terms.abs().sum().item<double>()};
      const bool is_done =
          result.error <= tolerance_ * result.magnitude || count + count / 2 > last;
      if (count > first && is_done) return result;
    }
  }

  const ContinuousSolution& solution_;
  const Problem& problem_;
  const Integral& integral_;
  int64_t budget_;
  double tolerance_;
  bool uses_geometry_;
  std::vector<int> parts_;
  Tensor simplices_;  ///< The cells or facets of the geometry that are integrated over.
  std::map<int, Quadrature> rules_;
};

}  // namespace

bool is_integrated_along(const Problem& problem, std::size_t axis) {
  if (problem.geometry) {
    return std::ranges::count(problem.geometry->frame().axes, static_cast<int>(axis)) > 0;
  }
  const std::size_t count = domain_axes(problem).size();
  return axis < count && (axis > 0 || !problem.has_time() || count == 1);
}

IntegralValues integrate(const ContinuousSolution& solution, const Integral& integral,
                         const Slices& slices, const Progress& progress) {
  IntegralValues found;
  std::vector<std::size_t> held;
  double count = 1;
  for (std::size_t a = 0; a < solution.axes().size(); ++a) {
    const Axis& axis = solution.axes()[a];
    const bool is_given = slices.contains(axis.name);
    if (!is_given && is_integrated_along(solution.problem(), a)) continue;
    const int64_t few = axis.is_parameter ? default_parameter_values : default_times;
    held.push_back(a);
    found.coordinates.push_back(
        {axis.name, is_given ? at::tensor(slices.at(axis.name)) : values_along(axis, few)});
    count *= static_cast<double>(found.coordinates.back().values.numel());
  }
  if (count > most_frames) {
    throw integral_error(
        integral,
        std::format("would be taken {:.3g} times, and the limit is {:g}", count, most_frames),
        "choose fewer values of " + join(names_of(found.coordinates)) + " with --at");
  }
  const Tensor frames =
      held.empty() ? at::empty({1, 0}, at::kDouble) : grid_points(values_of(found.coordinates));
  // Points for each frame, which keeps the hardest integrand to seconds.
  const auto budget = static_cast<int64_t>(std::clamp(5e6 / count, 5e4, 1e6));
  Integrator integrator(solution, integral, slices, budget);
  double magnitude = 0;
  for (int64_t i = 0; i < frames.size(0); ++i) {
    CoordinateBox frame = box_of(solution.axes());
    for (std::size_t k = 0; k < held.size(); ++k) {
      const auto value = frames[i][k].item<double>();
      frame[held[k]] = {value, value};
    }
    const QuadratureResult result = integrator.over(frame);
    found.values.push_back(result.value);
    found.errors.push_back(result.error);
    magnitude = std::max(magnitude, result.magnitude);
    progress(static_cast<double>(i + 1) / count, integral.name);
  }
  found.has_converged = std::ranges::max(found.errors) <= 1e-4 * magnitude;
  return found;
}

}  // namespace residua
