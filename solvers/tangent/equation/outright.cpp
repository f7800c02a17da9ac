#include "solvers/tangent/equation/outright.hpp"

#include <algorithm>
#include <bit>
#include <format>

#include "equation/free_constants.hpp"
#include "equation/program.hpp"
#include "solvers/discretization/flux_jumps.hpp"
#include "solvers/discretization/grid_map.hpp"
#include "solvers/tangent/equation/cavity_case.hpp"
#include "solvers/tangent/equation/difference_case.hpp"
#include "solvers/tangent/equation/volume_case.hpp"

namespace residua {
namespace {

bool has_flux_jumps(const FormedCase& formed) {
  try {
    require_continuous_fluxes(formed.problem());
    return false;
  } catch (const NotCovered&) {
    return true;
  }
}

/// `guess` is a task, from which Newton's method may start.
Tensor solve_from(const FormedCase& formed, int level, const Tensor& guess) {
  const TaskMeasure& measure = formed.measure();
  if (formed.is_cavity) {
    // Richardson: the error is c h^2 + O(h^4).
    const Ladder ladder = cavity_ladder(formed);
    const int fine = std::clamp(0, ladder.coarsest + 1, ladder.finest) + level;
    return (4 * ladder.state({fine}) - ladder.state({fine - 1})) / 3;
  }
  if (formed.form->law()) {
    // A shock is smeared over some cells, which must lie between two nodes.
    const Ladder ladder = VolumeCase::ladder(std::make_shared<VolumeCase>(formed));
    const int finer =
        measure.grid().lines.size() == 1 ? ladder.finest - 1 : std::min(ladder.finest, 1);
    return ladder.state({std::max({finer, ladder.coarsest, 0}) + level});
  }
  return solve_by_differences(formed, level, guess);
}

class OutrightPhysics final : public Physics {
 public:
  explicit OutrightPhysics(FormedCase formed) : formed_(std::move(formed)) {}

  Tensor lift(const Tensor& prediction) const override {
    Tensor frames = layout().lifted(prediction, 0);
    if (is_final_only())
      frames = at::stack({formed_.first_frame().view(frames[0].sizes()), frames[0]});
    return measure().centred(frames);
  }

  Tensor task(const Tensor& state) const override {
    return measure().centred(!layout().time || layout().is_trajectory() ? state : state[-1]);
  }

  Tensor weights() const override { return measure().weights(); }
  Tensor frame_weights() const override { return measure().frame_weights(); }
  bool is_affine() const override { return true; }

  Tensor correction(const Tensor& state) const override {
    if (!solution_.defined())
      solution_ =
          solve_from(formed_.geometry ? formed_ : CaseForms::completed(formed_), 0, task(state));
    return solution_ - state;
  }

  Tensor defect(const Tensor& state) const override {
    if (is_final_only()) return -correction(state);
    const Problem& problem = formed_.form->problem();
    BoxGrid grid = measure().grid();
    if (layout().time) {
      grid.lines.insert(grid.lines.begin(),
                        {problem.axes[0].min, problem.axes[0].max, state.size(0)});
    }
    const Tensor fields = state.reshape(grid.shape(std::ssize(layout().stored)));
    if (!residuals_) prepare_residuals(grid);
    std::vector<Tensor> inputs;
    for (const Derivative& d : residuals_->derivatives())
      inputs.push_back(derivative_of(d, fields));
    const std::vector<Tensor> residuals = (*residuals_)(points_, inputs);

    // Each equation fills a field's rows, and on a side the conditions take their place.
    const Tensor rows = at::zeros_like(fields);
    std::map<std::pair<int, bool>, int64_t> filled;
    for (int64_t e = 0; const Family& family : problem.families) {
      if (family.role == Role::initial) continue;
      const Tensor values = residuals[e].view(grid.shape());
      if (family.role == Role::equation) rows.select(-1, e).copy_(values);
      ++e;
      for (const auto& [axis, at_max, part] : family.sides) {
        const Tensor side = rows.select(axis, at_max ? -1 : 0);
        const int64_t k = filled[{axis, at_max}]++;
        if (k == 0) side.zero_();
        const Tensor own = side.select(-1, k % side.size(-1));
        own.copy_(at::hypot(own, values.select(axis, at_max ? -1 : 0)));
      }
    }
    if (layout().time) {
      rows[0].copy_(fields[0] - first_frame_);
      for (int64_t s = 0; s < rows.size(-1); ++s) {
        if (!formed_.form->evolves(layout().stored[s])) rows[0].select(-1, s).zero_();
      }
    }
    return rows.view(state.sizes());
  }

  double energy(const Tensor& defect) const override {
    const Tensor rows = defect.square() * frame_weights();
    if (!layout().time) return rows.sum().item<double>();
    return (rows[0].sum() + layout().time->spacing() * rows.slice(0, 1).sum()).item<double>();
  }

 private:
  const TaskMeasure& measure() const { return formed_.measure(); }
  const TaskLayout& layout() const { return measure().layout(); }
  bool is_final_only() const { return layout().time && layout().time->is_final_only(); }

  void prepare_residuals(const BoxGrid& grid) const {
    std::vector<Expression> parts;
    for (const Family& family : formed_.form->problem().families) {
      if (family.role != Role::initial) parts.push_back(family.residual);
    }
    residuals_.emplace(parts, formed_.parameters);
    points_ = grid.points();
    if (layout().time) first_frame_ = formed_.first_frame();
    for (const Derivative& d : residuals_->derivatives()) {
      if (d.field < formed_.form->unknowns()) {
        derivatives_.try_emplace(d.orders, GridMap::interpolating(grid, grid, 2, d.orders));
      } else if (layout().time && d.orders[0] > 0) {
        known_[d] = at::zeros({grid.size()}, at::kDouble);
      } else {
        known_[d] = formed_.known_values(d).expand(grid.shape()).flatten();
      }
    }
  }

  /// By differences of second order, and flattened. Shape of `fields`: [times, grid, stored].
  Tensor derivative_of(const Derivative& d, const Tensor& fields) const {
    if (known_.contains(d)) return known_.at(d);
    const auto stored = std::ranges::find_if(layout().stored, [&](int64_t component) {
      return formed_.form->components()[component].field == d.field;
    });
    const Tensor field = fields.select(-1, stored - layout().stored.begin());
    return (total_order(d.orders) == 0 ? field : derivatives_.at(d.orders)(field)).flatten();
  }

  FormedCase formed_;
  // All of these are made on first use.
  mutable Tensor solution_;
  mutable std::optional<Program> residuals_;
  mutable Tensor points_;
  mutable Tensor first_frame_;
  mutable std::map<MultiIndex, GridMap> derivatives_;
  mutable std::map<Derivative, Tensor> known_;
};

}  // namespace

std::optional<FormedCase> outright_case(const CaseForms& forms, const CaseInputs& inputs) {
  if (space_axes(forms.declared().as_written()).empty()) return std::nullopt;
  FormedCase formed = forms.outline(inputs);
  const ProblemForm& form = *formed.form;
  if (!form.law()) {
    const bool is_outright =
        form.is_constrained() || form.measure().has_free_fields() || has_flux_jumps(formed);
    if (forms.uses_fourier() || !is_outright) return std::nullopt;
    return CaseForms::completed(std::move(formed));
  }
  formed = CaseForms::completed(std::move(formed));
  const bool has_other_scheme =
      forms.uses_fourier() || (formed.differences && !has_flux_jumps(formed));
  if (has_other_scheme && VolumeCase(formed).lasting_steepness() < VolumeCase::jumping_share) {
    return std::nullopt;
  }
  return formed;
}

Tensor solve_outright(const FormedCase& formed, int64_t refinement) {
  if (!std::has_single_bit(static_cast<uint64_t>(refinement))) {
    throw SolveFailure(
        {.solver = "the direct solve",
         .reason = std::format("this problem's grid cannot be refined {} times", refinement),
         .residual = NAN,
         .remedy = "give powers of two in `reference.refinements`"});
  }
  return solve_from(formed, std::countr_zero(static_cast<uint64_t>(refinement)),
                    at::zeros_like(formed.measure().weights()));
}

std::unique_ptr<Physics> pose_outright(FormedCase formed) {
  return std::make_unique<OutrightPhysics>(std::move(formed));
}

std::vector<std::string> describe_outright(const CaseForms& forms) {
  const Problem& problem = forms.declared().as_written();
  std::vector<std::string> lines;
  for (const std::string& field : fields_with_free_constants(problem)) {
    lines.push_back(field + " has a free constant, and is compared without its mean");
  }
  // Any initial values will do to show what kind of problem it is.
  CaseInputs inputs;
  for (const Derivative& component : forms.declared().components()) {
    inputs[initial_name(problem, component)] = at::zeros({}, at::kDouble);
  }
  for (const LearnedParameter& learned : problem.learned) {
    inputs[learned.name] = at::scalar_tensor(learned.guess, at::kDouble);
  }
  const FormedCase formed = forms.outline(inputs);
  if (formed.form->law()) {
    lines.emplace_back("a case with shocks takes finite volumes instead, and is corrected in full");
  } else if (formed.form->is_constrained() || formed.measure().has_free_fields() ||
             has_flux_jumps(formed)) {
    lines.emplace_back(
        "with a constraint, a free constant or a flux that jumps, it is corrected in full");
  }
  return lines;
}

}  // namespace residua
