#include <cmath>
#include <format>
#include <iostream>

#include "apps/commands.hpp"
#include "apps/common_flags.hpp"
#include "apps/progress_display.hpp"
#include "apps/train_report.hpp"
#include "core/device.hpp"
#include "core/memory.hpp"
#include "core/stop.hpp"
#include "dispatch/launch.hpp"
#include "dispatch/lockstep.hpp"
#include "dispatch/mpi_team.hpp"
#include "dispatch/signals.hpp"
#include "dispatch/stop_relay.hpp"
#include "io/json.hpp"
#include "io/result_file.hpp"
#include "jobs/reference/reference_cache.hpp"
#include "jobs/shipped.hpp"
#include "jobs/training/best_recipe.hpp"
#include "jobs/training/resumable_run.hpp"
#include "jobs/training/review.hpp"
#include "jobs/training/run_file.hpp"
#include "jobs/training/run_verdict.hpp"
#include "jobs/training/shared_run.hpp"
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
      "  fix: unless each has a seed and an --out of its own, let them share one run, with "
      "`srun --mpi=pmix` or `mpirun`\n",
      launch.size);
}

/// What a run needs before its first step. Only rank zero has a file or a reference.
struct Preparation {
  TrainingOptions options;
  std::optional<ResumableRun> run{};
};

/// Collective.
Preparation prepare(const TrainingJob& job, const CommandLine& line, const Runtime& runtime,
                    const Ranks& ranks) {
  Preparation ready{.options = {.should_stop = stop_requested}};
  together(ranks, [&] {
    ready.options.device = take_hardware(line, runtime);
    if (ready.options.device.is_cpu()) require_memory_for(job);
  });
  make_hardware_alike(ranks, ready.options.device);
  together(ranks, [&] {
    if (ranks.rank() > 0) return;
    if (ranks.size() == 1) warn_of_copies();
    require_trainable(job, line.operand());  // Before any time goes into a reference.
    if (line.has("out")) {
      ready.run.emplace(job, chosen_output(line, "training", {find_problem(line.operand())}));
    } else {
      std::cerr << "note: without --out the trained network is not saved\n";
    }
    ready.options.reference = solve_reference(job);
  });
  const Path start = ranks.broadcast(ready.run ? ready.run->start().value_or("") : "");
  together(ranks, [&] {
    if (ranks.rank() > 0 && !start.empty()) {
      ready.options.start = read_snapshot(open_result(start, ""));
    }
  });
  return ready;
}

/// Rank zero's part.
TrainingSummary lead(const TrainingJob& job, Preparation ready, const Path& out) {
  const bool is_open = job.gauss_newton() && !job.gauss_newton()->seconds && job.steps() == 0;
  const auto end = is_open ? ProgressDisplay::End::at_the_latest : ProgressDisplay::End::known;
  ProgressDisplay display("training", end);
  ready.options.progress = display.sink();
  const std::optional<ResumableRun>& run = ready.run;
  if (!run) return train(job, ready.options).summary;

  if (run->start()) {
    display.note(std::format("note: carrying on from step {} in {}", run->steps_done(),
                             run->start()->string()));
  }
  const ResumableRun::Stored stored = run->finish(ready.options);
  if (stored.path != out) {
    display.note(std::format("warning: {} appeared meanwhile, so this run is in {}", out.string(),
                             stored.path.string()));
  }
  return stored.result.summary;
}

/// Collective. Only rank zero's summary has scores.
TrainingSummary train_together(const TrainingJob& job, const CommandLine& line,
                               const Runtime& runtime, const Ranks& ranks) {
  Preparation ready = prepare(job, line, runtime, ranks);
  const MpiTeam team(MPI_COMM_WORLD);
  ready.options.team = team.team();
  const at::Device device = ready.options.device;
  const int64_t first_step = ready.run ? ready.run->steps_done() : 0;
  TrainingSummary summary;
  together_or_abort(ranks, [&] {
    try {
      summary = ranks.rank() == 0 ? lead(job, std::move(ready), line.text("out"))
                                  : train(job, ready.options).summary;
    } catch (const std::exception& failure) {
      crash_if_unusable(device, failure);
      throw;
    }
  });
  if (ranks.size() > 1 && ranks.rank() == 0 && summary.steps > first_step) {
    const auto steps = static_cast<double>(summary.steps - first_step);
    const auto [sums, bytes, seconds] = team.traffic();
    std::cerr << std::format(
        "note: {} ranks shared the points; for each step they made {:.3g} sums of {} in all, which "
        "took {:.4g} ms\n",
        ranks.size(), sums / steps, describe_bytes(bytes / steps), 1e3 * seconds / steps);
  }
  return summary;
}

Value chosen_settings(const CommandLine& line) {
  if (line.has("steps") && line.has("time")) {
    throw InputError({.cause = "--steps and --time are two budgets", .remedy = "give one of them"});
  }
  Value given = chosen_problem(line);
  if (line.has("steps")) given.erase("train.time");
  return given;
}

void announce(const TrainingJob& job, const Value& given, const CommandLine& line) {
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
}

/// Returns the exit code.
int report(const TrainingJob& job, TrainingSummary summary, const CommandLine& line) {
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

void report_stop(const CommandLine& line) {
  if (line.has("json")) std::cout << to_json(Value::Table{{"status", "stopped"}}) << '\n';
  std::cerr << (line.has("out") ? "stopped on request; run the same command to carry on\n"
                                : "stopped on request; without --out nothing is saved\n");
}

/// Returns the exit code on rank zero. Collective.
int train_and_report(const CommandLine& line, const Runtime& runtime, const Ranks& ranks) {
  std::optional<TrainingJob> job;
  std::optional<TrainingSummary> stored;
  together(ranks, [&] {
    const Value given = chosen_settings(line);
    job.emplace(with_best_recipe(given));
    if (ranks.rank() > 0) return;
    announce(*job, given, line);
    if (line.has("out")) stored = finished_before(*job, line.text("out"));
    if (stored) std::cerr << "note: " << line.text("out") << " already holds this run\n";
  });
  if (ranks.size() > 1) require_one_job(ranks, *job);
  if (ranks.least(stored ? 0 : 1) == 1) stored = train_together(*job, line, runtime, ranks);
  return ranks.rank() == 0 ? report(*job, *stored, line) : 0;
}

int run_train(const CommandLine& line) {
  stop_on_signals();
  const Runtime runtime(line.petsc_options(), Runtime::Copies::allowed);
  const Ranks ranks(MPI_COMM_WORLD);
  const StopRelay relay(ranks);
  int code = stopped_exit_code;
  try {
    code = train_and_report(line, runtime, ranks);
  } catch (const Stopped&) {
    if (ranks.rank() == 0) report_stop(line);
  }
  std::cout.flush();  // A launcher ends every rank as soon as one exits with a failure.
  return static_cast<int>(-ranks.least(-code));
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
      .example =
          "residua train burgers --time 60 --out run.h5\n"
          "         mpirun -n 2 residua train burgers --time 60 --out run.h5",
      .uses_petsc = true,
      .run = run_train};
}

}  // namespace residua
