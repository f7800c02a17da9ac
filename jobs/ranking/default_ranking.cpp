#include "jobs/ranking/default_ranking.hpp"

#include <algorithm>

#include "rank/rank_batch.hpp"
#include "solvers/tangent/quick_residuals.hpp"

namespace residua {
namespace {

/// As many cases as make tensor operations worth their overhead, but leave work for other threads.
int64_t batch_size_for(const Library& library, at::Device device) {
  const int64_t models = std::ssize(library.candidate_names());
  const int64_t task = c10::multiply_integers(library.family().task_shape());
  const int64_t values =
      models * (c10::multiply_integers(library.prediction_shape()) + 2 * task + 4 * models) +
      32 * task;
  const int64_t cases = library.all_cases().count;
  if (!library.family().steps_in_batches())
    return std::clamp<int64_t>(std::min((1 << 22) / values, cases / 16), 1, 64);
  const int64_t fitting = (device.is_cpu() ? 1 << 24 : 1 << 27) / values;
  return std::clamp<int64_t>(fitting, 1,
                             device.is_cpu() ? std::clamp<int64_t>(cases / 4, 64, 1024) : cases);
}

/// Every how many cases the raw residual is taken. In time, one model's costs as much as ten
/// rankings, since it takes the paper's accurate steps.
int64_t residual_stride(const Library& library) {
  const int64_t cases = library.all_cases().count;
  const int64_t models = std::ssize(library.candidate_names());
  const int64_t frames = library.has_time() ? library.prediction_shape().front() : 1;
  const int64_t values = models * frames * c10::multiply_integers(library.family().frame_shape());
  const int64_t defects = library.has_time() ? std::min<int64_t>((1 << 19) / values * models,
                                                                 library.space_axes() > 1 ? 8 : 64)
                                             : std::min<int64_t>((1 << 23) / values * models, 1024);
  return 1 + (cases - 1) / std::max(std::max(defects, cases / 512) / models, int64_t{1});
}

}  // namespace

DefaultRanking::DefaultRanking(const Library& library, RankingLayout layout,
                               const RankOptions& options, const TrueSolutions* truth,
                               at::Device device)
    : library_(&library),
      layout_(std::move(layout)),
      options_(options),
      truth_(truth),
      device_(device),
      batch_size_(batch_size_for(library, device)) {
  const bool poses_all = truth || options.adds_residuals || options.adds_baselines ||
                         options.adds_objectives || options.certify;
  if (!poses_all) stride_ = options.samples_residuals ? residual_stride(library) : 0;
}

std::unique_ptr<Physics> DefaultRanking::pose(const CaseInputs& inputs) const {
  const auto* quick = dynamic_cast<const QuickResiduals*>(&library_->family());
  const bool needs_own_defect =
      options_.adds_baselines || options_.adds_objectives || options_.certify;
  return quick && !needs_own_defect ? quick->pose_quickly(inputs) : library_->family().pose(inputs);
}

std::unique_ptr<ProxySolver> DefaultRanking::solver_for(
    const std::vector<LibraryCase>& cases) const {
  std::vector<CaseInputs> inputs;
  for (const LibraryCase& each : cases) {
    if (each.has_finite_inputs) inputs.push_back(each.inputs);
  }
  if (inputs.empty()) return nullptr;
  return library_->family().proxy_solver(inputs, {.device = device_, .level = library_->level()});
}

void DefaultRanking::check(CaseRange range) const {
  for (int64_t first = range.first; first < range.end(); first += batch_size_) {
    const std::vector<LibraryCase> cases = library_->read_inputs(
        {.first = first, .count = std::min(batch_size_, range.end() - first)});
    bool is_at_fault = false;
    try {
      solver_for(cases);
    } catch (const InputError&) {
      is_at_fault = true;
    }
    for (int64_t c = 0; c < std::ssize(cases); ++c) {
      try {
        if (is_at_fault) solver_for({cases[c]});
        if (is_posed(first + c) && cases[c].has_finite_inputs) pose(cases[c].inputs);
      } catch (const InputError& error) {
        throw library_->in_case(error, first + c);
      }
    }
  }
}

PerCaseWork DefaultRanking::work() const {
  const auto read = [*this](CaseRange range) -> PendingBatch {
    std::vector<Tensor> solutions(range.count);
    for (int64_t c = 0; truth_ && c < range.count; ++c)
      solutions[c] = truth_->read(range.first + c);
    return [*this, range, solutions, batch = library_->read(range)] {
      return rank(range.first, batch, solutions);
    };
  };
  return {.blank = blank_outcome(layout_, options_, {}), .read = read, .batch_size = batch_size_};
}

std::vector<CaseOutcome> DefaultRanking::rank(int64_t first, const LibraryBatch& batch,
                                              const std::vector<Tensor>& solutions) const {
  std::vector<CaseOutcome> outcomes(batch.cases.size());
  std::vector<int64_t> places;
  std::vector<LibraryCase> rankable;
  const Tensor usable = at::zeros({std::ssize(outcomes), layout_.models}, at::kBool);
  auto is_usable = usable.accessor<bool, 2>();
  for (int64_t c = 0; c < std::ssize(outcomes); ++c) {
    const LibraryCase& read = batch.cases[c];
    attempt_case(read, outcomes[c], [&] {
      for (const int64_t model : read.usable) is_usable[std::ssize(places)][model] = true;
      places.push_back(c);
      rankable.push_back(read);
    });
    if (!outcomes[c].failure.empty())
      outcomes[c].rows = blank_outcome(layout_, options_, read.usable).rows;
  }
  if (places.empty()) return outcomes;

  const std::unique_ptr<ProxySolver> solver = solver_for(rankable);
  const Tensor predictions = places.size() == outcomes.size()
                                 ? batch.predictions
                                 : batch.predictions.index_select(0, at::tensor(places, at::kLong));
  std::vector<CaseOutcome> ranked = rank_batch(
      *solver, predictions, usable.narrow(0, 0, std::ssize(places)),
      blank_outcome(layout_, options_, {}),
      {.discrepancy = library_->discrepancy(), .device = device_, .refines = options_.refines});
  for (int64_t r = 0; r < std::ssize(places); ++r) {
    const int64_t c = places[r];
    outcomes[c] = std::move(ranked[r]);
    if (is_posed(first + c))
      add_extras(outcomes[c], batch[c], solutions[c], [&] { return solver->state(r); });
  }
  return outcomes;
}

void DefaultRanking::add_extras(CaseOutcome& outcome, const LibraryCase& read,
                                const Tensor& solution,
                                const std::function<Tensor()>& state) const {
  const std::unique_ptr<Physics> physics = pose(read.inputs);
  Tensor corrected;
  if (options_.adds_objectives && outcome.failure.empty()) {
    try {
      corrected = state().clone();
      // The task of a trajectory or of a stationary field is a view of it.
      physics->task(corrected).copy_(outcome.rows.at("proxy"));
    } catch (const SolveFailure& failure) {
      Recorder(outcome, read.usable).note_missing("objectives", failure);
    }
  }
  add_to_settled(
      outcome, *physics, lifted_states(*physics, read, read.usable), read.usable, layout_, options_,
      solution.defined() ? truth_->interpret(*physics, solution) : KnownSolution(), corrected);
}

}  // namespace residua
