#include <cmath>
#include <format>
#include <iostream>

#include "apps/commands.hpp"
#include "apps/common_flags.hpp"
#include "apps/progress_display.hpp"
#include "apps/train_report.hpp"
#include "core/stop.hpp"
#include "dispatch/launch.hpp"
#include "dispatch/signals.hpp"
#include "io/json.hpp"
#include "jobs/reference/reference_cache.hpp"
#include "jobs/shipped.hpp"
#include "jobs/training/best_recipe.hpp"
#include "jobs/training/resumable_run.hpp"
#include "jobs/training/review.hpp"
#include "jobs/training/run_verdict.hpp"
#include "jobs/training/trainability.hpp"
#include "jobs/training/training_memory.hpp"
#include "solvers/petsc/runtime.hpp"

namespace residua {
namespace {

std::optional<GridSolution> solve_reference(const TrainingJob& job) {
  ProgressDisplay display("reference");
  OptionalReference reference =
      reference_for_scoring(job.reference(), [&](double share, std::string_view remark) {
        if (share < 1 && stop_requested()) throw Stopped();
        display.update(share, remark);
      });
  if (reference.solution) {
    print_notes(reference.solution->notes);
  } else {
    display.note("note: no reference: " + reference.why_absent);
  }
  return std::move(reference.solution);
}

/// Separate copies are right if a script gives each its own seed and file, so they are not refused.
void warn_of_copies() {
  const Launch launch = find_launch();
  if (launch.size == 1 || launch.rank > 0) return;
  std::cerr << std::format(
      "warning: {} separate copies were launched, and each trains a whole run by itself\n"
      "  fix: unless each has a seed and an --out of its own, launch one, as with `srun -n 1`\n",
      launch.size);
}

TrainingSummary train_here(const TrainingJob& job, const CommandLine& line, const Path& out) {
  const Runtime runtime(line.petsc_options(), Runtime::Copies::allowed);
  if (runtime.size() > 1) {
    throw InputError({.cause = "one training run uses one process",
                      .remedy = "start it without mpirun, or put several runs in a study"});
  }
  warn_of_copies();
  const at::Device device = take_hardware(line);
  if (device.is_cpu()) require_memory_for(job);
  require_trainable(job, line.operand());  // Before any time goes into a reference.
  const bool is_open = job.gauss_newton() && !job.gauss_newton()->seconds && job.steps() == 0;
  const auto end = is_open ? ProgressDisplay::End::at_the_latest : ProgressDisplay::End::known;
  std::optional<ResumableRun> run;
  if (line.has("out")) {
    run.emplace(job, chosen_output(line, "training", {find_problem(line.operand())}));
  } else {
    std::cerr << "note: without --out the trained network is not saved\n";
  }
  TrainingOptions options{
      .device = device, .reference = solve_reference(job), .should_stop = stop_requested};
  ProgressDisplay display("training", end);
  options.progress = display.sink();
  if (!run) return train(job, options).summary;

  if (run->start()) {
    display.note(std::format("note: carrying on from step {} in {}", run->steps_done(),
                             run->start()->string()));
  }
  const ResumableRun::Stored stored = run->finish(options);
  if (stored.path != out) {
    display.note(std::format("warning: {} appeared meanwhile, so this run is in {}", out.string(),
                             stored.path.string()));
  }
  return stored.result.summary;
}

int train_and_report(const CommandLine& line) {
  if (line.has("steps") && line.has("time")) {
    throw InputError({.cause = "--steps and --time are two budgets", .remedy = "give one of them"});
  }
  Value given = chosen_problem(line);
  if (line.has("steps")) given.erase("train.time");
  const Path out = line.text("out");
  const TrainingJob job(with_best_recipe(given));
  std::cerr << std::format("{} at {} scale: {}\n", line.operand(), chosen_scale(line),
                           job.summary());
  if (const std::string sizes = job.sizes(); !sizes.empty()) {
    std::cerr << "note: training in these [sizes]: " << sizes << '\n';
  }
  print_notes(job.problem().data_notes);
  if (const std::vector<std::string> unused = job.unused_keys(); !unused.empty()) {
    std::cerr << std::format(
        "note: Gauss-Newton has no use for {}; to use them, name an --optimizer\n", join(unused));
  }
  const Review review = review_problem(job.problem());
  for (const std::string& warning : review.warnings) std::cerr << "warning: " << warning << '\n';
  if (!review.free_constants.empty()) std::cerr << "note: " << review.free_constants << '\n';
  if (!review.failure.empty()) std::cerr << "warning: " << review.failure << '\n';
  if (line.has("fork") && !given.find("train.method")) {
    std::cerr
        << "note: no method is named, so all steps are native; add --method polish or oracle\n";
  }

  const auto stored = line.has("out") ? finished_before(job, out) : std::nullopt;
  if (stored) std::cerr << "note: " << out.string() << " already holds this run\n";
  TrainingSummary summary = stored ? *stored : train_here(job, line, out);

  std::cout << (line.has("json") ? to_json(run_as_json(summary)) + "\n"
                                 : run_as_text(summary, job.problem()));
  if (summary.rel_l2 && !std::isfinite(*summary.rel_l2)) {
    std::cerr << "warning: the reference is zero, so there is no relative error\n  fix: if the "
                 "problem has another solution, give it as [exact] or reference.file\n";
  }
  if (summary.nears_reference_error()) {
    // That is where Gauss-Newton usually ends.
    std::cerr
        << (job.gauss_newton() ? "note" : "warning")
        << std::format(
               ": the reference's own error is about {:.1e}, so this rel-L2 partly measures the "
               "reference\n  fix: lower reference.tolerance, or give a finer reference\n",
               summary.reference_error.value_or(0));
  }
  if (summary.diverged) add_divergence_verdict(job, summary);  // It may be stored without one.
  const bool has_failed = counts_as_failure(job, summary);
  // Whoever sets a budget expects a run that falls short.
  const char* heading = has_failed ? "error: " : has_given_budget(job) ? "note: " : "warning: ";
  for (const std::string& warning : summary.warnings) std::cerr << heading << warning << '\n';
  return has_failed ? 1 : 0;
}

int run_train(const CommandLine& line) {
  stop_on_signals();
  try {
    return train_and_report(line);
  } catch (const Stopped&) {
    if (line.has("json")) std::cout << to_json(Value::Table{{"status", "stopped"}}) << '\n';
    std::cerr << (line.has("out") ? "stopped on request; run the same command to carry on\n"
                                  : "stopped on request; without --out nothing is saved\n");
    return stopped_exit_code;
  }
}

}  // namespace

Command train_command() {
  return {
      .name = "train",
      .summary = "Train a physics-informed network on a problem file or a shipped problem.",
      .operand = "PROBLEM",
      .flags =
          {{.name = "out",
            .value = "FILE",
            .help = "the HDF5 file that keeps the run; name it again to resume, or to extend an "
                    "optimizer's run"},
           {.name = "from",
            .value = "FILE",
            .help = "start from the network of another run, as for a nearby parameter",
            .setting = "train.from"},
           {.name = "model", .value = "KIND", .help = "mlp or piratenet", .setting = "model.kind"},
           {.name = "optimizer",
            .value = "NAME",
            .help = "sgd, adam, soap or kron",
            .setting = "train.optimizer"},
           {.name = "method",
            .value = "NAME",
            .help = "gauss-newton (default), native, oracle, polish, or an ablation or baseline "
                    "(docs/training.md)",
            .setting = "train.method"},
           {.name = "steps", .value = "N", .help = "the number of steps", .setting = "train.steps"},
           {.name = "time",
            .value = "SECONDS",
            .help = "a budget of time instead",
            .setting = "train.time"},
           {.name = "tolerance",
            .value = "ERROR",
            .help = "the estimated error at which gauss-newton stops; 1e-6 without a budget",
            .setting = "train.tolerance"},
           {.name = "fork",
            .value = "N",
            .help = "native steps before the method starts",
            .setting = "train.fork"},
           {.name = "seed",
            .value = "N",
            .help = "the seed of every random draw",
            .setting = "train.seed"},
           force_flag,
           scale_flag,
           set_flag,
           precision_flag,
           device_flag,
           threads_flag,
           json_flag},
      .example = "residua train burgers --time 60 --out run.h5",
      .uses_petsc = true,
      .run = run_train};
}

}  // namespace residua
