#include <cmath>
#include <format>
#include <iostream>
#include <map>

#include "apps/commands.hpp"
#include "apps/common_flags.hpp"
#include "apps/progress_display.hpp"
#include "core/stop.hpp"
#include "dispatch/launch.hpp"
#include "dispatch/signals.hpp"
#include "io/json.hpp"
#include "jobs/reference/reference_cache.hpp"
#include "jobs/shipped.hpp"
#include "jobs/training/best_recipe.hpp"
#include "jobs/training/resumable_run.hpp"
#include "jobs/training/review.hpp"
#include "jobs/training/training_memory.hpp"
#include "solvers/petsc/runtime.hpp"

namespace residua {
namespace {

Value as_json(const TrainingSummary& run) {
  Value object = Value::Table{{"status", run.status()},
                              {"steps", run.steps},
                              {"rel_l2", or_null(run.rel_l2)},
                              {"rel_l2_averaged", or_null(run.rel_l2_averaged)},
                              {"seconds", run.seconds},
                              {"ms_per_step", run.ms_per_step},
                              {"parameter_hash", run.parameter_hash},
                              {"gates", run.gates},
                              {"rel_l2_by_score", run.rel_l2_by_score},
                              {"rel_l2_by_window", Value::array_of(run.rel_l2_by_window)},
                              {"reference_error", or_null(run.reference_error)},
                              {"parameters", run.parameters},
                              {"residuals", run.residuals},
                              {"estimated_error", or_null(run.estimated_error)}};
  if (!run.ending.empty()) {
    object["ending"] = run.ending;
    object["window_sizes"] = Value::array_of(run.window_sizes);
  }
  if (run.diverged) object["cause"] = run.cause;
  return object;
}

/// The residuals of the data families, or else of the others.
std::string residual_list(const TrainingSummary& run, const Problem& problem, bool of_data) {
  std::vector<std::string> parts;
  for (const Family& family : problem.families) {
    const Value* rms = run.residuals.find(family.name);
    if (!rms || (family.role == Role::data) != of_data) continue;
    parts.push_back(std::format("{} {:.2e}", family.name, rms->number()));
  }
  return join(parts);
}

/// What Gauss-Newton chose, and why it ended.
std::string solver_lines(const TrainingSummary& run) {
  if (!run.estimated_error) return "";
  const std::map<std::string, std::string> endings{
      {"tolerance", "which is within the tolerance"},
      {"stall", "and training had stalled"},
      {"budget", "when the budget was spent"},
      {"work", "at the cap on work; --time gives it more"}};
  const int64_t largest = std::ranges::max(run.window_sizes);
  return std::format("network  {}{} weights\nestimate {:.0e}, {}\n",
                     run.window_sizes.size() == 1
                         ? ""
                         : std::format("{} windows of up to ", run.window_sizes.size()),
                     largest, *run.estimated_error, endings.at(run.ending));
}

std::string as_text(const TrainingSummary& run, const Problem& problem) {
  std::string text =
      std::format("status   {} after {} steps in {} ({:.3g} ms per step)\n", run.status(),
                  run.steps, describe_duration(run.seconds), run.ms_per_step);
  text += solver_lines(run);
  if (run.rel_l2) {
    text += std::format("rel-L2   {:.2e}", *run.rel_l2);
    text += run.ending.empty()
                ? std::format(" ({:.2e} with averaged parameters)\n", *run.rel_l2_averaged)
                : "\n";
    std::vector<std::string> scores;
    for (const auto& [name, error] : run.rel_l2_by_score.as<Value::Table>()) {
      scores.push_back(std::format("{} {:.2e}", name, error.number()));
    }
    if (scores.size() > 1) text += std::format("scores   {}\n", join(scores));
    std::vector<std::string> windows;
    windows.reserve(run.rel_l2_by_window.size());
    for (const double error : run.rel_l2_by_window) {
      windows.push_back(std::isnan(error) ? "unscored" : std::format("{:.2e}", error));
    }
    if (!windows.empty()) text += std::format("windows  {}\n", join(windows));
  } else if (!run.diverged) {
    text += "rel-L2   unavailable: there is no reference\n";
    if (const std::string list = residual_list(run, problem, false); !list.empty()) {
      text += std::format("residual {} (RMS on unseen points)\n", list);
    }
  }
  if (const std::string list = residual_list(run, problem, true); !list.empty()) {
    text += std::format("misfit   {} (RMS on the observations)\n", list);
  }
  for (const auto& [name, value] : run.parameters.as<Value::Table>()) {
    if (!run.diverged) text += std::format("learned  {} = {:g}\n", name, value.number());
  }
  const auto count = [&](const char* gate) { return run.gates.at(gate).as<int64_t>(); };
  if (count("attempted") > 0) {
    text +=
        std::format("gates    of {} steps, {} certified, {} triggered, {} proposed, {} accepted\n",
                    count("attempted"), count("certified"), count("triggered"), count("proposed"),
                    count("accepted"));
  }
  return text;
}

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
  if (!review.failure.empty()) std::cerr << "warning: " << review.failure << '\n';
  if (line.has("fork") && !given.find("train.method")) {
    std::cerr
        << "note: no method is named, so all steps are native; add --method polish or oracle\n";
  }

  const auto stored = line.has("out") ? finished_before(job, out) : std::nullopt;
  if (stored) std::cerr << "note: " << out.string() << " already holds this run\n";
  const TrainingSummary summary = stored ? *stored : train_here(job, line, out);

  std::cout << (line.has("json") ? to_json(as_json(summary)) + "\n"
                                 : as_text(summary, job.problem()));
  if (summary.rel_l2 && !std::isfinite(*summary.rel_l2)) {
    std::cerr << "warning: the reference is zero, so there is no relative error\n  fix: if the "
                 "problem has another solution, give it as [exact] or reference.file\n";
  }
  if (summary.estimated_error && summary.ending != "budget" && !(*summary.estimated_error < 1e-2)) {
    std::cerr << "warning: the estimated error is large, so the fields may be far off\n  fix: give "
                 "a longer --time, and check that the conditions agree with one another and that "
                 "the solution exists at all times\n";
  }
  if (summary.nears_reference_error()) {
    // That is where Gauss-Newton usually ends, and it has an estimate of its own.
    std::cerr
        << (summary.estimated_error ? "note" : "warning")
        << std::format(
               ": the reference's own error is about {:.1e}, so this rel-L2 partly measures the "
               "reference\n  fix: lower reference.tolerance, or give a finer reference\n",
               summary.reference_error.value_or(0));
  }
  if (!summary.diverged) return 0;
  std::cerr << std::format(
      "error: {}\n  fix: {}check that the expressions are finite on the whole domain\n",
      summary.cause, job.gauss_newton() ? "" : "lower train.lr, and ");
  return 1;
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
            .help = "the HDF5 file that keeps the run; name it again to resume or extend it"},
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
