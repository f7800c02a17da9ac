#include "solvers/tangent/equation/difference_case.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "solvers/tangent/equation/difference_solves.hpp"
#include "solvers/tangent/equation/field_levels.hpp"

namespace residua {
namespace {

/// Along each axis of the coarsest grid.
constexpr int64_t fewest_cells = 14;
/// The steps of the first resolution in time, which stand for this multiple of the tolerance.
constexpr int64_t first_steps = 2;
constexpr double first_looseness = 64;

/// Whether it needs sparse LU in a plane.
bool is_solved_directly(const FormedCase& formed) {
  return formed.measure().grid().lines.size() > 1 &&
         (formed.differences->is_fitted || formed.form->is_constrained());
}

/// The most points that a case may refine its grid to, for about a second's work.
int64_t most_points(const FormedCase& formed) {
  if (formed.measure().grid().lines.size() < 2) return 1 << 14;
  const bool is_dear = formed.measure().layout().time || is_solved_directly(formed);
  return (is_dear ? 70'000 : 300'000) / formed.form->unknowns();
}

class DifferenceCase {
 public:
  DifferenceCase(FormedCase formed, std::shared_ptr<GridWorkspace> workspace)
      : formed_(std::move(formed)), workspace_(std::move(workspace)) {
    std::tie(lowest_, finest_) = levels_of(task(), fewest_cells, most_points(formed_));
    known_ = levels_for(formed_.known);
    coarsest_ = lowest_;
    for (const FieldLevels& field : known_)
      coarsest_ = std::max(coarsest_, field.first_telling_level());
    while (coarsest_ < finest_ && !sees_data(coarsest_)) ++coarsest_;
    if (coarsest_ <= 0 && !task().lines.empty()) finest_ = std::max(finest_, coarsest_ + 1);
  }

  int coarsest() const { return coarsest_; }
  int finest() const { return finest_; }

  Tensor solve(Resolution at, const Tensor& start, double tolerance) {
    if (!anchor_.defined()) anchor_ = start;
    tolerance_ = tolerance;
    // More steps do not help where it chooses them, nor finer grids where three have failed.
    if (failure_ &&
        (failed_level_ == at.level || (failures_ >= 3 && grid_for(at.level).size() > 20'000))) {
      throw SolveFailure(*failure_);
    }
    try {
      formed_.require_seen_by(grid_for(at.level));
      Tensor solved = is_in_time() ? march_unless_done(at) : settle(at.level);
      failures_ = 0;
      return solved;
    } catch (const SolveFailure& failure) {
      failure_ = failure.stop();
      failed_level_ = at.level;
      ++failures_;
      throw;
    }
  }

  Tensor state(Resolution at) {
    return is_in_time() ? march(at, known_, true).task : settle(at.level);
  }

  Tensor accurate_state(int levels, const Tensor& guess) {
    const int last = std::max(coarsest_, 0) + levels;
    double size = norm(guess);
    if (size == 0 && is_in_time())
      size = norm(formed_.first_frame().view(measure().layout().frame_shape()));
    // The coarser grids give a guess, and the size of the solution. Some may have no solution.
    bool is_solved = false;
    for (int level = coarsest_; level < last || !is_solved; ++level) {
      try {
        size = norm(solve({level, first_steps}, guess, size > 0 ? 1e-4 * size : 1e-8));
        is_solved = true;
        if (is_in_time()) break;
      } catch (const SolveFailure&) {
        if (level == last) throw;
      }
    }
    const double share =
        is_in_time() ? measure().layout().time->tolerance / first_looseness : 1e-10;
    tolerance_ = std::ldexp(share * size, -2 * levels);
    return state({last, first_steps});
  }

  /// The steps are tried on the grid before, where stability may have kept them far shorter.
  std::vector<Tensor> step_errors(Resolution at) const {
    if (!marched_.contains(at.level)) return {};
    const auto& [solved, tolerance] = marched_.at(at.level);
    const double size = norm(solved);
    return {solved * (size > 0 ? tolerance / size : 0)};
  }

  /// The change that comes of adding to each known field a stand-in for what its samples miss.
  std::vector<Tensor> input_errors(Resolution at, const Tensor& solved, double wanted) {
    if (known_.empty()) return {};
    if (!input_errors_.empty() && (at.level < 0 || has_full_input_errors_)) return input_errors_;
    const BoxGrid grid = formed_.known_grid();
    std::vector<Tensor> moved = formed_.known;
    bool matters = false;
    for (std::size_t k = 0; k < moved.size(); ++k) {
      const FieldLevels own =
          grid == task() ? known_[k] : FieldLevels(moved[k], grid, 0, *workspace_);
      if (!(own.unresolved() * norm(solved) > own.size() * wanted / 16)) continue;
      moved[k] = moved[k] + own.missed(grid, *workspace_);
      matters = true;
    }
    if (!matters) return {};
    has_full_input_errors_ = at.level >= 0;
    const Resolution cheap{std::min(at.level, std::max(coarsest_, 0)), at.steps};
    const auto with = [&](const std::vector<FieldLevels>& known) {
      return is_in_time() ? march(cheap, known, false).task
                          : to_task(steady_state(cheap.level, known), cheap.level);
    };
    try {
      return input_errors_ = {with(levels_for(moved)) - (cheap == at ? solved : with(known_))};
    } catch (const SolveFailure&) {
      return input_errors_ = {solved};  // Inputs so near have no solution.
    }
  }

 private:
  struct Marched {
    Tensor task{};
    double least_tolerance = 0;
  };

  const TaskMeasure& measure() const { return formed_.measure(); }
  const BoxGrid& task() const { return measure().grid(); }
  bool is_in_time() const { return measure().layout().time.has_value(); }

  double norm(const Tensor& field) const {
    const Tensor squares = field.square() * measure().frame_weights();
    return std::sqrt(squares.sum().item<double>() * measure().frame_weights().numel() /
                     field.numel());
  }

  std::vector<FieldLevels> levels_for(const std::vector<Tensor>& fields) const {
    std::vector<FieldLevels> levels;
    levels.reserve(fields.size());
    for (const Tensor& field : fields) {
      levels.emplace_back(transfer(field, formed_.known_grid(), task()), task(), lowest_,
                          *workspace_);
    }
    return levels;
  }

  const BoxGrid& grid_for(int level) {
    const auto [entry, is_new] = grids_.try_emplace(level, grid_at(task(), level));
    if (!is_new || !formed_.differences->is_fitted) return entry->second;
    // Each piece doubles its cells with the level, so that two grids differ everywhere.
    const differences::Scheme& scheme = formed_.differences->compiled.scheme;
    differences::Cuts cuts = formed_.geometry->cuts;
    std::erase_if(cuts, [&](const auto& cut) { return !scheme.cuts.contains(cut.first); });
    return entry->second = differences::fitted_grid(
               entry->second, scheme.unknowns.space, cuts, formed_.geometry->scales,
               differences::least_points << std::max(level - lowest_, 0));
  }

  bool sees_data(int level) { return formed_.geometry->scales.are_seen_by(grid_for(level)); }

  KnownValues known_on(int level, const std::vector<FieldLevels>& known) {
    return [this, level, &known](const Derivative& d) {
      const int held = std::clamp(level, lowest_, 0);
      return workspace_->interpolate(known[d.field - formed_.form->unknowns()].at(held),
                                     grid_at(task(), held), grid_for(level),
                                     std::span(d.orders).subspan(is_in_time() ? 1 : 0));
    };
  }

  /// The system at a level, bound to this case, and the columns that it is bound to.
  std::pair<differences::MultigridSystem&, std::vector<Tensor>> bound_system(
      int level, const std::vector<FieldLevels>& known) {
    std::vector<Tensor> columns(formed_.differences->columns.size());
    std::ranges::transform(formed_.differences->columns, columns.begin(), known_on(level, known));
    differences::MultigridSystem& system = workspace_->system(formed_.differences, grid_for(level));
    system.bind(formed_.parameters, columns);
    return {system, columns};
  }

  Tensor to_task(const Tensor& state, int level) {
    return measure().assemble(workspace_->interpolate(state, grid_for(level), task()), false);
  }

  /// From the last state, or at first from the anchor, which picks the branch.
  Tensor steady_state(int level, const std::vector<FieldLevels>& known) {
    const BoxGrid& grid = grid_for(level);
    const int64_t fields = formed_.form->unknowns();
    Tensor guess;
    if (last_.defined()) {
      guess = workspace_->interpolate(last_, grid_for(last_level_), grid);
    } else if (formed_.differences->compiled.is_linear) {
      guess = at::zeros(grid.shape(fields), at::kDouble);
    } else {
      guess = workspace_->interpolate(anchor_.reshape(task().shape(fields)), task(), grid);
    }
    const auto [system, columns] = bound_system(level, known);
    return solve_steady(system, formed_, columns, guess, tolerance_);
  }

  Tensor settle(int level) {
    last_ = steady_state(level, known_);
    last_level_ = level;
    Tensor solved = to_task(last_, level);
    // So coarse a grid may lack the anchor's branch.
    const bool may_have_strayed = level == coarsest_ && !formed_.differences->compiled.is_linear;
    if (may_have_strayed && norm(solved - anchor_) > 0.3 * norm(solved)) last_ = Tensor();
    return solved;
  }

  double step_tolerance(Resolution at) {
    if (size_ == 0) size_ = norm(anchor_);
    const double first = first_looseness * tolerance_;
    return (size_ > 0 ? std::min(first, 0.03 * size_) : first) *
           std::pow(static_cast<double>(first_steps) / static_cast<double>(at.steps), 4);
  }

  Marched march(Resolution at, const std::vector<FieldLevels>& known, bool whole_state) {
    const BoxGrid& grid = grid_for(at.level);
    const ProblemForm& form = *formed_.form;
    const std::vector<double> times = measure().times(form.problem().axes[0], whole_state);
    const Tensor initial = form.initial_values(formed_.parameters, grid, known_on(at.level, known));
    const MarchedFrames found = solve_in_time(bound_system(at.level, known).first, formed_, initial,
                                              times, step_tolerance(at));
    const Tensor frames = workspace_->interpolate(found.frames, grid, task()).movedim(-2, 0);
    if (times.size() > 1) {
      // A grid's own first state is a poor copy of one that is rough, or disagrees with the sides.
      const Tensor given = formed_.first_frame();
      for (int64_t s = 0; const int64_t component : measure().layout().stored) {
        if (form.evolves(component)) frames[0].select(-1, s).copy_(given.select(-1, s));
        ++s;
      }
    }
    return {measure().assemble(frames, whole_state), found.least_tolerance};
  }

  /// Steps that stability or the frames have kept short also meet a tighter tolerance.
  Tensor march_unless_done(Resolution at) {
    if (!marched_.contains(at.level) || marched_[at.level].least_tolerance > step_tolerance(at)) {
      marched_[at.level] = march(at, known_, false);
    }
    return marched_[at.level].task;
  }

  FormedCase formed_;
  std::shared_ptr<GridWorkspace> workspace_;
  int lowest_ = 0;  // The coarsest level that has enough cells, whatever the data.
  int coarsest_ = 0;
  int finest_ = 0;
  std::vector<FieldLevels> known_;
  std::map<int, BoxGrid> grids_;

  Tensor anchor_;
  double size_ = 0;  // The anchor's.
  double tolerance_ = 0;
  Tensor last_;
  int last_level_ = 0;
  std::map<int, Marched> marched_;
  std::optional<Stop> failure_;
  int failed_level_ = 0;
  int failures_ = 0;  // In a row.
  std::vector<Tensor> input_errors_;
  bool has_full_input_errors_ = false;  // Whether a grid that holds the inputs gave them.
};

}  // namespace

Ladder difference_ladder(FormedCase formed, std::shared_ptr<GridWorkspace> workspace) {
  const std::shared_ptr<const ProblemForm> form = formed.form;
  const TaskMeasure& measure = form->measure();
  const bool is_in_time = measure.layout().time.has_value();
  // Corners and branches lower the order, and the first two grids cannot show that.
  const double order = formed.differences->has_stray_branches ? 2
                       : form->is_constrained()               ? 2.5
                                                              : 4;
  const auto work = [form, is_direct = is_solved_directly(formed)](int level) {
    const BoxGrid grid = grid_at(form->measure().grid(), level);
    const double steps =
        form->measure().layout().time && !grid.lines.empty() ? grid.lines[0].cells() : 0;
    return (is_direct ? 8 : 1) * (20 + steps / 2) *
           static_cast<double>(grid.size() * form->unknowns());
  };
  const auto solver = std::make_shared<DifferenceCase>(std::move(formed), std::move(workspace));
  return {.weights = measure.weights(),
          .coarsest = solver->coarsest(),
          .finest = solver->finest(),
          .space_order = measure.grid().lines.empty() ? 0 : order,
          .time_order = is_in_time ? 4.0 : 0.0,
          .most_steps = 32 * first_steps,
          .adapts_steps = true,
          .solve = std::bind_front(&DifferenceCase::solve, solver),
          .fewest_steps = [](int /*level*/) { return first_steps; },
          .hidden_errors = std::bind_front(&DifferenceCase::step_errors, solver),
          .input_errors = std::bind_front(&DifferenceCase::input_errors, solver),
          .alternatives =
              [form](Resolution /*at*/, const Tensor& task) {
                return form->measure().corner_alternatives(task);
              },
          .work = work,
          .state = std::bind_front(&DifferenceCase::state, solver)};
}

Tensor solve_by_differences(FormedCase formed, int levels, const Tensor& guess) {
  return DifferenceCase(std::move(formed), std::make_shared<GridWorkspace>())
      .accurate_state(levels, guess);
}

}  // namespace residua
