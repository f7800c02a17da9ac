#include "jobs/ranking/rank.hpp"

#include <format>

#include "jobs/ranking/default_ranking.hpp"

namespace residua {
namespace {

void require_certificate(const Library& library) {
  if (library.family().certifiable()) return;
  throw InputError({.file = library.path(),
                    .place = "--certify",
                    .cause = std::format(
                        "{} cannot be certified. The proof needs a strongly monotone operator, "
                        "whose residual bounds the error; reaction_diffusion and darcy have one",
                        describe(library.settings().at("physics"))),
                    .remedy = "leave out --certify and --anchor: /decided then says which pairs to "
                              "trust, without proof"});
}

void require_known_cases(const TrueSolutions& truth, const Library& library) {
  if (!truth.assumes_leading_cases()) return;
  throw truth.error(std::format("has {} rows, but the library has {} cases", truth.cases().size(),
                                library.all_cases().count),
                    "give each row's case, from 0, in a second array: /cases in HDF5, or `cases` "
                    "in an .npz");
}

RankingLayout layout_of(const Library& library, const TrueSolutions* truth) {
  using Truth = RankingLayout::Truth;
  const Truth known = truth && truth->is_whole() ? Truth::state : Truth::task;
  return {.models = std::ssize(library.candidate_names()),
          .task_shape = library.family().task_shape(),
          .space_axes = library.space_axes(),
          .estimate_names = library.family().estimate_names(),
          .validation_losses = library.validation_losses(),
          .truth = truth ? known : Truth::none};
}

}  // namespace

void require_rankable(const Library& library, const RankOptions& options,
                      const TrueSolutions* truth) {
  if (options.certify) require_certificate(library);
  if (options.adds_objectives && library.is_on_points()) {
    throw InputError({.file = library.path(),
                      .place = "--objectives",
                      .cause = "they need a grid, but these models lie on listed points",
                      .remedy = "leave it out"});
  }
  if (truth) require_known_cases(*truth, library);
}

void check_cases(const Library& library, CaseRange range, const RankOptions& options,
                 const TrueSolutions* truth) {
  if (options.anchor) return library.check_inputs(range);
  DefaultRanking(library, layout_of(library, truth), options, truth, at::kCPU).check(range);
}

PerCaseWork ranking_work(const Library& library, const RankOptions& options,
                         const TrueSolutions* truth, at::Device device) {
  const RankingLayout layout = layout_of(library, truth);
  if (!options.anchor) return DefaultRanking(library, layout, options, truth, device).work();
  const auto read_case = [&library, layout, options, truth](int64_t index) -> PendingCase {
    return [&library, layout, options, truth, read = library.read(index),
            solution = truth ? truth->read(index) : Tensor()] {
      CaseOutcome outcome = blank_outcome(layout, options, read.usable);
      attempt_case(read, outcome, [&] {
        const std::unique_ptr<Physics> physics = library.family().pose(read.inputs);
        outcome = rank_case(
            *physics, lifted_states(*physics, read, read.usable), read.usable, layout, options,
            solution.defined() ? truth->interpret(*physics, solution) : KnownSolution());
      });
      return outcome;
    };
  };
  return case_by_case(blank_outcome(layout, options, {}), read_case);
}

Ranking rank(const Library& library, const RankOptions& options, const TrueSolutions* truth,
             const Progress& progress, at::Device device) {
  require_rankable(library, options, truth);
  check_cases(library, library.all_cases(), options, truth);
  Ranking ranking{.settings = library.settings(), .candidate_names = library.candidate_names()};
  ranking.settings.merge(settings_of(options));

  const PerCaseWork work = ranking_work(library, options, truth, device);
  for (const auto& [name, row] : work.blank.rows) {
    ranking.datasets[name] = at::empty(with_cases(library.all_cases().count, row), row.options());
  }
  const auto take = [&](const CaseOutcome& outcome) {
    for (const auto& [name, row] : outcome.rows) {
      ranking.datasets.at(name)[std::ssize(ranking.failures)].copy_(row);
    }
    ranking.failures.push_back(outcome.failure);
    ranking.remarks.push_back(outcome.remark);
  };
  for_each_case(library, library.all_cases(), work, take, progress);

  ranking.panel = choose_for_panel(ranking.datasets.at("scores"), resampling_for(options));
  if (truth && truth->has_coarse()) {
    ranking.datasets["truth/coarse_loss"] = truth->coarse_losses(library);
  }
  return ranking;
}

}  // namespace residua
