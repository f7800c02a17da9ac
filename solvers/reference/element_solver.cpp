#include "solvers/reference/element_solver.hpp"

#include <algorithm>
#include <cmath>

#include "core/random.hpp"
#include "geometry/geometry.hpp"

namespace residua {
namespace {

/// Two solutions are compared at no more places than this.
constexpr int64_t most_compared_places = 70'000;
/// A thin domain that holds fewer of the grid's points is sampled at random.
constexpr int64_t fewest_places = 200;

/// The places of a problem's grid, in space.
struct GridPlaces {
  /// Those strictly inside. On the boundary lie corners, where a pressure or a flux is infinite.
  Tensor inner;
  Tensor all;  ///< Undefined unless all lie in the domain.
};

GridPlaces grid_places(const elements::WeakForm& form) {
  const Problem& problem = form.problem();
  std::vector<Tensor> lines = grid_coordinates(problem);
  lines.erase(lines.begin(), lines.begin() + form.first_axis());
  const Tensor all = grid_points(lines);
  const Tensor lower = all.amin(0);
  const Tensor upper = all.amax(0);
  if (!problem.geometry) {
    const Tensor inner = all.index({((all > lower) & (all < upper)).all(1)});
    const Tensor shares = RandomStream(0).uniform({fewest_places, form.dimension()});
    return {inner.size(0) < fewest_places ? lower.lerp(upper, shares) : inner, all};
  }
  const Geometry& geometry = *problem.geometry;
  const Tensor within = all.index({geometry.contains(all)});
  Tensor inner = within.index({geometry.distances(within) > 1e-7 * (upper - lower).min()});
  if (inner.size(0) < fewest_places) {
    inner = at::cat({inner, geometry.points_inside(fewest_places, RandomStream(0))});
  }
  return {inner, within.size(0) == all.size(0) ? all : Tensor()};
}

}  // namespace

ElementSolver::ElementSolver(const Problem& problem)
    : form_(std::make_shared<const elements::WeakForm>(problem)), outputs_(problem) {
  outputs_.require([&](Derivative d) {
    if (elements::axes_in(d.orders, form_->first_axis()).size() > 2) {
      throw NotCovered("[score] needs a derivative of over second order");
    }
    std::fill(d.orders.begin() + form_->first_axis(), d.orders.end(), 0);
    return std::ranges::count(form_->components(), d, &elements::Component::derivative) > 0;
  });
}

ReferenceSettings ElementSolver::default_settings() const {
  const double in_plane = form_->problem().has_time() || form_->has_pressure() ? 1e-4 : 1e-5;
  return {.size = elements::usual_cells(form_->dimension()),
          .refinements = 12,
          .tolerance = form_->dimension() == 2 ? in_plane : 1e-3};
}

Tensor ElementSolver::at_all_times(const Tensor& places) const {
  if (!form_->problem().has_time()) return places;
  return points_at_times(grid_coordinates(form_->problem()).front(), places);
}

SampledSolution ElementSolver::sampled(const elements::ElementSolution& solution,
                                       const elements::LocatedPoints& located,
                                       const Tensor& places) const {
  const Problem& problem = outputs_.problem();
  const Tensor points = at_all_times(places);
  std::vector<Tensor> values;
  for (const Derivative& d : outputs_.derivatives()) {
    const Tensor frames = solution.at(located, problem, d);
    if (const auto given = problem.has_time()
                               ? outputs_.initial_slice(d, points.slice(0, 0, places.size(0)))
                               : std::nullopt) {
      frames[0].copy_(*given);
    }
    values.push_back(frames.flatten());
  }
  return outputs_.at_points(points, values);
}

ConvergedSolution ElementSolver::solve(const ReferenceSettings& settings, int degree, MPI_Comm comm,
                                       const Progress& progress) const {
  using namespace elements;
  const Problem& problem = outputs_.problem();
  const GridPlaces places = grid_places(*form_);
  Tensor compared = places.inner;
  if (compared.size(0) > most_compared_places) {
    const Tensor chosen = RandomStream(0).below(compared.size(0), {most_compared_places});
    compared = compared.index({std::get<0>(chosen.sort())});
  }
  AdaptiveElements adaptive(
      form_, {.cells = settings.size, .degree = degree},
      problem.has_time() ? read_back(grid_coordinates(problem).front()) : std::vector<double>{0},
      comm);

  std::optional<ElementSolution> last;
  bool is_unbalanced = false;
  const auto solve_level = [&](const LevelRequest& request, const Progress& report) {
    StepControl control = problem.has_time() ? outputs_.fitted(request.control) : request.control;
    control.refinement /= 3;
    const AdaptiveElements::Level level = adaptive.solve_next(control, report);
    const LocatedPoints located(level.solution.nodes, compared);
    SolvedLevel solved{.solution = sampled(level.solution, located, compared),
                       .coarser = sampled(level.coarser, located, compared),
                       .pair = std::format("degrees {} and {} on {} cells", adaptive.degree() - 1,
                                           adaptive.degree(), adaptive.mesh().size())};
    const double gap = relative_distance(solved.solution, *solved.coarser);
    is_unbalanced = level.imbalance > std::max(30 * gap, 3 * settings.tolerance) &&
                    (gap <= settings.tolerance || level.imbalance > 0.1);
    if (is_unbalanced) {
      throw undetermined(std::format(
          "sources and given fluxes fail to cancel by {:.2g} of their size", level.imbalance));
    }
    last = level.solution;
    return std::optional(solved);
  };
  ConvergedSolution converged =
      refine({.unit = "first_cells",
              .first_divisor = 1,
              .step_share = 0.1,
              .solve = solve_level,
              .is_hopeless =
                  [&](const SolveFailure& /*failure*/, int64_t /*size*/) {
                    return is_unbalanced || (!last && adaptive.is_exhausted());
                  },
              .name =
                  [&](int64_t size) {
                    return std::format("mesh {}", std::ilogb(size / settings.size) + 1);
                  }},
             settings, progress);

  const Tensor& given = places.all.defined() ? places.all : places.inner;
  converged.solution = sampled(*last, LocatedPoints(last->nodes, given), given);
  converged.elements = last->arrays();
  if (places.all.defined()) {
    converged.solution = converged.solution.reshaped(problem.grid);
  } else {
    converged.points = at_all_times(given);
  }
  return converged;
}

}  // namespace residua
