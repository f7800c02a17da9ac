#include "solvers/reference/adaptive_elements.hpp"

#include <algorithm>
#include <cmath>

#include "core/memory.hpp"
#include "solvers/discretization/elements/element_system.hpp"
#include "solvers/discretization/elements/first_mesh.hpp"
#include "solvers/reference/element_states.hpp"
#include "solvers/reference/refinement.hpp"

namespace residua::elements {
namespace {

/// Either takes about two gigabytes, and half a minute for each factorisation.
double most_unknowns(int dimension) { return dimension == 2 ? 5e5 : 1.5e5; }
constexpr double bytes_per_limit = 2e9;
constexpr int usual_degree = 4;

/// The squared error to blame on each cell. What varies within it is its own, and the rest comes
/// from elsewhere. A small cell's error counts more, as near a corner, where it spoils the whole
/// domain; a pressure's counts less, since it may have a pole there.
Tensor error_indicators(const WeakForm& form, const ElementMesh& mesh,
                        const AdaptiveElements::Level& level) {
  const Tensor volumes = mesh.volumes();
  const Tensor widths = 30 * (volumes / volumes.sum()).pow(1.0 / mesh.dimension());
  const Tensor gaps = level.solution.values - level.coarser.values;
  Tensor sum = at::zeros_like(volumes);
  for (int64_t c = 0; const Component& component : form.components()) {
    const Tensor own = gaps.select(1, c++);
    if (total_order(component.derivative.orders) > 0) continue;
    // The first frame is known without the elements.
    for (const Tensor& frame : own.slice(0, form.first_axis()).unbind()) {
      sum += frame.take(level.solution.nodes.cells).var(at::IntArrayRef{1}) *
             (component.is_pressure ? widths.clamp_max(1) : 1 + 1 / widths);
    }
  }
  return sum * volumes;
}

/// Refines the worst cells. Those that stand out are refined again and again, towards the corner
/// around which the indicators are largest.
ElementMesh adapted(ElementMesh mesh, const Tensor& indicators) {
  const int d = mesh.dimension();
  // Rounding would blur still smaller cells.
  const auto can_shrink = [&] {
    const Tensor extents = mesh.shapes.amax(1) - mesh.shapes.amin(1);
    return (extents > 1e-7 * mesh.shapes.abs().amax({0, 1})).all(1);
  };
  const Tensor open = indicators * can_shrink();
  const Tensor sorted = std::get<0>(open.sort(0, /*descending=*/true));
  const auto needed = (sorted.cumsum(0) < 0.9999 * sorted.sum()).sum().item<int64_t>();
  const Tensor threshold = sorted[std::min(needed, mesh.size() / (d == 2 ? 4 : 12))];

  const Tensor corners = mesh.cells.flatten();
  const Tensor by_vertex = corners.bincount(open.repeat_interleave(d + 1)) / corners.bincount();
  Tensor targets = mesh.cells.gather(1, by_vertex.take(mesh.cells).argmax(1, /*keepdim=*/true));
  Tensor excess = open / threshold.clamp_min(1e-300);
  Tensor is_marked = open >= threshold;
  for (int pass = 0; pass < (d == 2 ? 4 : 2) && is_marked.any().item<bool>(); ++pass) {
    const Refinement next = refined(mesh, is_marked);
    mesh = next.mesh;
    targets = targets.index({next.parents});
    excess = excess.take(next.parents) / 16;
    is_marked = (excess > 16) & (mesh.cells == targets).any(1) & can_shrink();
  }
  return mesh;
}

/// A solution's first frame at the nodes of a space.
Tensor state_from(const ElementSolution& solution, const ElementSpace& space) {
  const Tensor w = at::empty({space.size()}, at::kDouble);
  std::map<int, LocatedPoints> located;  // By degree.
  for (int c = 0; c < std::ssize(solution.components); ++c) {
    const NodeSet& nodes = space.nodes_of(c);
    const auto found =
        located.try_emplace(nodes.basis.degree(), solution.nodes, nodes.points).first;
    w.index_copy_(0, space.unknowns_of(c), found->second.evaluate(solution.values[0][c]));
  }
  return w;
}

}  // namespace

int64_t usual_cells(int dimension) { return dimension == 2 ? 10 : 4; }

AdaptiveElements::AdaptiveElements(std::shared_ptr<const WeakForm> form, ElementOptions options,
                                   std::vector<double> times, MPI_Comm comm)
    : form_(std::move(form)), options_(options), times_(std::move(times)), comm_(comm) {}

double AdaptiveElements::unknowns() const {
  const int d = form_->dimension();
  // A cube's nodes are shared among its two or six simplices.
  const double nodes = std::pow(options_.degree, d) / (d == 2 ? 2 : 6);
  return nodes * static_cast<double>(mesh_->size() * std::ssize(form_->components()));
}

void AdaptiveElements::advance_mesh() {
  const int d = form_->dimension();
  if (mesh_) {
    const Tensor all = at::ones({mesh_->size()}, at::kBool);
    mesh_ = with_matching_seams(
        *form_, indicators_.defined() ? adapted(*mesh_, indicators_) : refined(*mesh_, all).mesh);
  } else {
    mesh_ = first_mesh(*form_, options_.cells);
  }
  indicators_ = Tensor();
  if (options_.degree == 0) {
    options_.degree = usual_degree;
    while (unknowns() > most_unknowns(d) / 3 && options_.degree > (form_->has_pressure() ? 3 : 2)) {
      --options_.degree;
    }
  }
  if (unknowns() > most_unknowns(d)) {
    throw NotCovered(std::format("{} cells of degree {} pass its limit of {:.0f} unknowns",
                                 mesh_->size(), options_.degree, most_unknowns(d)));
  }
  require_memory(bytes_per_limit * unknowns() / most_unknowns(d),
                 std::format("a mesh of {} cells", mesh_->size()),
                 "raise reference.tolerance, or solve where there is more memory");
}

AdaptiveElements::Level AdaptiveElements::solve_with(int degree, const StepControl& control,
                                                     const Progress& progress,
                                                     std::vector<double>& steps) {
  progress(0, "");
  const ElementSpace space(*form_, *mesh_, degree);
  ElementSystem system(space, comm_);
  std::vector<Tensor> frames;
  double imbalance = 0;
  const auto observe = [&](double t, const Tensor& w) {
    frames.push_back(space.nodal_values(system.gauged({t, w})));
    imbalance = std::max(imbalance, system.imbalance({t, w}));
  };
  if (form_->problem().has_time()) {
    std::optional<PressureRecovery> recovery;
    if (form_->has_pressure()) recovery.emplace(system);
    steps = integrate(
        system, initial_state(system, control.label), times_, control,
        [&](double t, const Tensor& w) { observe(t, recovery ? (*recovery)(t, w) : w); }, progress);
  } else {
    const bool has_hint = last_ && !form_->is_linear();
    observe(0, steady_state(system, has_hint ? state_from(*last_, space) : Tensor(), control.label,
                            progress));
  }
  last_ = {space.nodes(), {}, at::tensor(times_, at::kDouble), at::stack(frames)};
  for (const Component& each : form_->components()) last_->components.push_back(each.derivative);
  return {*last_, *last_, imbalance};
}

AdaptiveElements::Level AdaptiveElements::solve_pair(StepControl control,
                                                     const Progress& progress) {
  const auto half = [&](double from) -> Progress {
    return
        [&progress, from](double done, std::string_view text) { progress(from + done / 2, text); };
  };
  std::vector<double> steps;
  const ElementSolution lower = solve_with(options_.degree - 1, control, half(0), steps).solution;
  // Two solves with the same steps would agree on their error in time.
  ++control.refinement;
  for (const double step : steps) control.longest.push_back(0.75 * step);
  Level level = solve_with(options_.degree, control, half(0.5), steps);
  level.coarser.values =
      LocatedPoints(lower.nodes, level.solution.nodes.points).evaluate(lower.values);
  indicators_ = error_indicators(*form_, *mesh_, level);
  return level;
}

AdaptiveElements::Level AdaptiveElements::solve_next(StepControl control,
                                                     const Progress& progress) {
  ++failures_;
  try {
    advance_mesh();
    control.label.resolution = std::format("{} cells", mesh_->size());
    Level level = solve_pair(control, progress);
    failures_ = 0;
    return level;
  } catch (const NotCovered& gap) {
    failures_ = 3;
    throw SolveFailure({.solver = control.label.solver,
                        .reason = gap.what(),
                        .residual = NAN,
                        .remedy = "check the domain and its conditions with `residua check`"});
  }
}

}  // namespace residua::elements
