#include "solvers/tangent/periodic/solver.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "solvers/tangent/periodic/climb.hpp"
#include "solvers/tangent/periodic/march.hpp"
#include "solvers/tangent/periodic/routing.hpp"

namespace residua {
namespace {

using Indices = std::vector<int64_t>;

/// Aliasing in the inputs is followed through a solve if it may reach this share of the wanted
/// error. Until then it counts among the errors that more work would reduce.
constexpr double noticeable_aliasing = 0.25;

/// The indices for which a function gives a key, by that key.
template <class Key>
auto grouped_by(const Indices& indices, Key key_of) {
  std::map<typename decltype(key_of(0))::value_type, Indices> groups;
  for (const int64_t index : indices) {
    if (const auto key = key_of(index)) groups[*key].push_back(index);
  }
  return groups;
}

Indices up_to(std::size_t count) {
  Indices indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

template <class Row>
Tensor stacked_rows(const Indices& indices, Row row_of) {
  std::vector<Tensor> rows(indices.size());
  std::ranges::transform(indices, rows.begin(), row_of);
  return at::stack(rows);
}

class BatchedSolver final : public ProxySolver {
 public:
  BatchedSolver(std::shared_ptr<const PeriodicModel> model, std::vector<CaseInputs> cases,
                at::Device device, Fallback fallback)
      : model_(std::move(model)),
        inputs_(std::move(cases)),
        device_(device),
        fallback_(fallback),
        rungs_(*model_) {}

  Tensor tasks(const Tensor& predictions) const override { return model_->tasks(predictions); }

  Tensor weights() const override {
    const Tensor one = model_->weights();
    std::vector<int64_t> shape = one.sizes().vec();
    shape.insert(shape.begin(), std::ssize(inputs_));
    return one.expand(shape).contiguous();
  }

  Proxies improve(const ProxyRequest& request) override {
    if (!spectra_) prepare();
    for (std::size_t r = 0; r < request.cases.size(); ++r) {
      const int64_t c = request.cases[r];
      // The first request does not yet know what the inputs leave open.
      const double lasting =
          cases_[c].choice.solved() ? 0 : spectra_->aliased(c, -1, spectra_->initial_size(c));
      cases_[c].wanted = std::max(request.wanted[r], lasting / 6);
    }
    // Rungs only rise, so taking the lowest first lets each serve all its cases at once.
    std::map<Rung, Indices> pending;
    const auto plan_next = [&](int64_t c) {
      const std::optional<Rung> rung = cases_[c].choice.next(cases_[c].wanted);
      cases_[c].is_last = !rung;
      if (rung) pending[*rung].push_back(c);
    };
    std::ranges::for_each(request.cases, plan_next);
    while (!pending.empty()) {
      const auto lowest = pending.extract(pending.begin());
      solve(lowest.key(), lowest.mapped());
      for (const int64_t c : lowest.mapped()) {
        if (!cases_[c].choice.has_reached(cases_[c].wanted)) plan_next(c);
      }
    }
    follow_aliasing(request.cases);

    std::vector<ProxyRows> parts;
    const auto grid_of = [&](int64_t r) {
      const Case& each = cases_[request.cases[r]];
      return std::optional(has_failed(each) ? -1 : each.choice.solved()->rung.grid);
    };
    for (const auto& [grid, rows] : grouped_by(up_to(request.cases.size()), grid_of)) {
      Indices group = rows;
      for (int64_t& index : group) index = request.cases[index];
      parts.push_back({rows, grid < 0 ? failures(group) : proxies(group, rungs_.band(grid))});
    }
    return merged(parts, std::ssize(request.cases));
  }

  Tensor state(int64_t index) override {
    const RungChoice& choice = cases_.at(index).choice;
    if (!choice.solved()) throw SolveFailure(stop_of(cases_[index]));
    MarchPlan plan = plan_for(choice.solved()->rung);
    const int64_t intervals = model_->time().intervals();
    plan.steps = (plan.steps + intervals - 1) / intervals * intervals;
    plan.keeps_all_frames = true;
    const Tensor marched = march(*model_, select_cases(data_, {index}), plan);
    return sampled(marched[0].slice(0, 0, -1));
  }

 private:
  /// A row of some cases' series, which is taken from them only when it is needed.
  struct Row {
    Tensor of{};
    int64_t index = 0;

    Tensor operator*() const { return of[index]; }
  };

  /// Its series have the shape [frames, stored, modes].
  struct Case {
    RungChoice choice;
    double wanted = 0;
    bool is_last = false;
    Row frames{};
    /// The solve before, and the change since.
    Rung earlier_rung{};
    Row earlier{};
    Row change{};
    /// How each variant of the inputs changes it, on that grid. Shape: [variants, frames, ...].
    Row aliasing{};
    int aliasing_grid = -1;
  };

  void prepare() {
    data_ = model_->data(inputs_);
    spectra_.emplace(*model_, data_, rungs_);
    cases_.reserve(inputs_.size());
    for (int64_t c = 0; c < std::ssize(inputs_); ++c) {
      cases_.push_back({.choice = {*model_, rungs_, *spectra_, c, fallback_}});
    }
  }

  MarchPlan plan_for(const Rung& rung) const {
    return {.band = rungs_.band(rung.grid),
            .points = rungs_.points(rung.grid),
            .steps = rungs_.steps(rung.pace),
            .keeps_all_frames = model_->time().judges_all_frames,
            .damping = rung.damping ? 4 * rungs_.steps(*rung.damping) / model_->time().duration : 0,
            .real = at::device(device_).dtype(rung.is_double ? at::kDouble : at::kFloat)};
  }

  void solve(const Rung& rung, const Indices& group) {
    const Tensor marched = march(*model_, select_cases(data_, group), plan_for(rung));
    const std::vector<SolutionSpectrum> spectra = spectra_of(*model_, marched);
    const Tensor frames = marched.slice(1, 0, -1);
    std::vector<RungChoice::Change> changes(group.size());
    std::vector<Row> differences(group.size());
    const auto grid_before = [&](int64_t r) -> std::optional<int> {
      const auto& solved = cases_[group[r]].choice.solved();
      if (!solved || !std::isfinite(spectra[r].size)) return std::nullopt;
      return solved->rung.grid;
    };
    for (const auto& [grid, rows] : grouped_by(up_to(group.size()), grid_before)) {
      const Tensor before = stacked_rows(rows, [&](int64_t r) { return *cases_[group[r]].frames; });
      const Tensor change = frames.index_select(0, at::tensor(rows, at::kLong)) -
                            in_band(before, rungs_.band(rung.grid));
      const Tensor whole = squared_norms(*model_, change).sqrt();
      const Tensor shared = squared_norms(*model_, in_band(change, rungs_.band(grid))).sqrt();
      for (int64_t k = 0; k < std::ssize(rows); ++k) {
        changes[rows[k]] = {whole.const_data_ptr<double>()[k], shared.const_data_ptr<double>()[k]};
        differences[rows[k]] = {change, k};
      }
    }
    for (int64_t r = 0; r < std::ssize(group); ++r) {
      Case& each = cases_[group[r]];
      const Rung before = each.choice.solved() ? each.choice.solved()->rung : Rung();
      each.choice.record(rung, spectra[r], changes[r]);
      if (each.choice.unstable()) continue;
      each.earlier_rung = before;
      each.earlier = std::exchange(each.frames, {frames, r});
      each.change = differences[r];
    }
  }

  /// What aliasing in the inputs may do that no solve has shown.
  double unfollowed_aliasing(int64_t c) const {
    return spectra_->aliased(c, cases_[c].aliasing_grid, cases_[c].choice.solved()->spectrum.size);
  }

  /// Repeats the earlier, cheaper solve with perturbed inputs, where they may matter.
  void follow_aliasing(const Indices& asked) {
    const auto groups = grouped_by(asked, [&](int64_t c) -> std::optional<Rung> {
      const Case& each = cases_[c];
      if (has_failed(each) || each.earlier_rung.grid <= each.aliasing_grid) return std::nullopt;
      const double negligible = each.choice.is_sensitive() ? 0 : noticeable_aliasing * each.wanted;
      if (unfollowed_aliasing(c) <= negligible) return std::nullopt;
      return each.earlier_rung;
    });
    // On a line, so few modes may outlast diffusion that one change of them could be atypical.
    const int variants = model_->task().lines.size() == 1 ? 2 : 1;
    for (const auto& [rung, group] : groups) {
      const Tensor marched = march(*model_, spectra_->perturbed(group, variants), plan_for(rung));
      const Tensor earlier =
          stacked_rows(group, [&](int64_t c) { return *cases_[c].earlier; }).unsqueeze(1);
      Tensor changes = (marched.slice(1, 0, -1).unflatten(0, {-1, variants}) - earlier) *
                       (variants == 1 ? 1.0 : 0.8);
      // Inputs whose aliasing can make the solve blow up leave nothing certain.
      changes = changes.where(changes.isfinite(), earlier);
      for (int64_t k = 0; const int64_t c : group) {
        cases_[c].aliasing = {changes, k++};
        cases_[c].aliasing_grid = rung.grid;
      }
    }
  }

  bool has_failed(const Case& each) const {
    return !each.choice.estimate() || (each.choice.unstable() && fallback_ == Fallback::at_hand);
  }

  Stop stop_of(const Case& each) const {
    const bool is_unstable = each.choice.unstable().has_value();
    const Rung rung = is_unstable ? *each.choice.unstable() : each.choice.solved()->rung;
    return {.solver = "the direct solve",
            .reason = std::format(
                "it {} with {} time steps on {}",
                is_unstable ? "blew up even"
                            : "was not stable until it was too "
                              "costly to check,",
                rungs_.steps(rung.pace),
                model_->form().box().with_shape(rungs_.points(rung.grid)).description()),
            .step = rungs_.steps(rung.pace),
            .residual = NAN,
            .remedy =
                "check that the duration, the lengths and the inputs are in the same units, "
                "and that the solution exists for so long"};
  }

  Proxies failures(const Indices& group) const {
    Proxies failed;
    for (const int64_t c : group) {
      failed.status.push_back(
          {.is_last = true, .failure = SolveFailure(stop_of(cases_[c])).what()});
    }
    return failed;
  }

  /// On the task grid. Shapes: [..., stored, modes] -> [..., frame].
  Tensor sampled(const Tensor& series) const {
    const std::vector<int64_t> points = model_->task_points();
    const int64_t leading = series.dim() - std::ssize(points) - 1;
    std::vector<int64_t> shape = series.sizes().slice(0, leading).vec();
    std::ranges::copy(model_->frame_shape(model_->task()), std::back_inserter(shape));
    return values_of(series, points).movedim(leading, -1).reshape(shape);
  }

  /// Shapes: [R, k, frames, stored, modes] -> [R, k, task].
  Tensor tasks_of(const Tensor& series) const {
    return sampled(model_->time().judges_all_frames ? series : series.squeeze(2));
  }

  ProxyStatus status_of(int64_t c) const {
    const Case& each = cases_[c];
    const Rung& rung = each.choice.solved()->rung;
    const Rung next{std::min(rung.grid + 1, rungs_.grids() - 1), rung.pace + 1};
    return {.is_last = each.is_last,
            .refinement = 1.0 * rungs_.points(rung.grid).front() / model_->task_points().front(),
            .steps = rungs_.steps(rung.pace),
            .undirected_error = std::hypot(each.choice.estimate()->unresolved,
                                           std::min(unfollowed_aliasing(c), each.wanted)),
            .next_work = rungs_.work(next)};
  }

  Proxies proxies(const Indices& group, const Band& band) const {
    Proxies found;
    std::vector<double> factors;
    for (const int64_t c : group) {
      factors.push_back(cases_[c].choice.estimate()->factor);
      found.status.push_back(status_of(c));
    }
    const Tensor frames = stacked_rows(group, [&](int64_t c) { return *cases_[c].frames; });
    const Tensor error = stacked_rows(group, [&](int64_t c) { return *cases_[c].change; });
    error.flatten(1).mul_(at::tensor(factors, at::kDouble).unsqueeze(1));
    found.values = tasks_of(frames.unsqueeze(1)).squeeze(1);
    found.errors = tasks_of(error.unsqueeze(1));

    // Data that were truncated in Fourier space lack what the task grid would alias.
    const Band seen = whole_band(model_->task_points());
    if (!std::ranges::equal(band, seen, std::less_equal())) {
      found.alternatives = tasks_of((frames * (share_of_band(band, seen) > 1) * -1).unsqueeze(1));
    }
    const auto aliasing_grid = [&](int64_t r) -> std::optional<int> {
      if (cases_[group[r]].aliasing_grid < 0) return std::nullopt;
      return cases_[group[r]].aliasing_grid;
    };
    for (const auto& [grid, rows] : grouped_by(up_to(group.size()), aliasing_grid)) {
      const Tensor fields =
          tasks_of(stacked_rows(rows, [&](int64_t r) { return *cases_[group[r]].aliasing; }));
      if (!found.input_errors.defined()) {
        std::vector<int64_t> shape = fields.sizes().vec();
        shape.front() = std::ssize(group);
        found.input_errors = fields.new_zeros(shape);
      }
      found.input_errors.index_copy_(0, at::tensor(rows, at::kLong), fields);
    }
    return found;
  }

  std::shared_ptr<const PeriodicModel> model_;
  std::vector<CaseInputs> inputs_;
  at::Device device_;
  Fallback fallback_;
  Rungs rungs_;
  // These are made on the first request.
  PeriodicData data_;
  std::optional<DataSpectra> spectra_;
  std::vector<Case> cases_;
};

}  // namespace

std::unique_ptr<ProxySolver> batched_solver(std::shared_ptr<const PeriodicModel> model,
                                            std::vector<CaseInputs> cases, at::Device device,
                                            Fallback fallback) {
  return std::make_unique<BatchedSolver>(std::move(model), std::move(cases), device, fallback);
}

}  // namespace residua
