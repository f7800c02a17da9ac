#include "apps/train_report.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <map>

#include "apps/common_flags.hpp"
#include "apps/progress_display.hpp"
#include "core/error.hpp"

namespace residua {
namespace {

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

/// What Gauss-Newton chose, the estimate with why training ended, and the verdict.
std::string verdict_lines(const TrainingSummary& run) {
  const std::map<std::string, std::string> endings{
      {"", ""},
      {"tolerance", ", which is within the tolerance"},
      {"noise", ", most of it from the noise in the observations"},
      {"stall", ", and training had stalled"},
      {"budget", ", when the budget was spent"},
      {"work", ", at the cap on work; --time gives it more"}};
  std::string text;
  if (const std::size_t windows = run.window_sizes.size(); windows > 0 && !run.diverged) {
    text += std::format("network  {}{} weights\n",
                        windows == 1 ? "" : std::format("{} windows of up to ", windows),
                        std::ranges::max(run.window_sizes));
  }
  if (run.estimated_error) {
    text += std::format("estimate {:.0e}{}\n", *run.estimated_error, endings.at(run.ending));
  }
  return run.verdict.empty() ? text : text + std::format("verdict  {}\n", run.verdict);
}

std::string learned_lines(const TrainingSummary& run) {
  std::string text;
  std::vector<std::string> pairs;
  const Value::Table& learned = run.parameters.as<Value::Table>();
  for (auto one = learned.begin(); one != learned.end(); ++one) {
    text += std::format("learned  {} = {:g}", one->first, one->second.number());
    if (const Value* error = run.parameter_errors.find(one->first)) {
      text += std::isfinite(error->number()) ? std::format(" +- {:.2g}", error->number())
                                             : ", which the data do not determine";
      for (auto other = one + 1; other != learned.end(); ++other) {
        pairs.push_back(
            std::format("{} with {} {:.2f}", one->first, other->first,
                        run.parameter_correlations.at(one->first).at(other->first).number()));
      }
    }
    text += '\n';
  }
  return pairs.empty() ? text : text + std::format("         correlation of {}\n", join(pairs));
}

}  // namespace

Value run_as_json(const TrainingSummary& run) {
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
                              {"estimated_error", or_null(run.estimated_error)},
                              {"verdict", run.verdict.empty() ? Value() : Value(run.verdict)},
                              {"warnings", Value::array_of(run.warnings)},
                              {"parameter_errors", run.parameter_errors},
                              {"parameter_correlations", run.parameter_correlations},
                              {"estimate_seconds", run.estimate_seconds}};
  if (!run.ending.empty()) {
    object["ending"] = run.ending;
    object["window_sizes"] = Value::array_of(run.window_sizes);
  }
  if (run.diverged) object["cause"] = run.cause;
  return object;
}

std::string run_as_text(const TrainingSummary& run, const Problem& problem) {
  std::string text =
      std::format("status   {} after {} steps in {} ({:.3g} ms per step)\n", run.status(),
                  run.steps, describe_duration(run.seconds), run.ms_per_step);
  text += verdict_lines(run);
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
  if (!run.diverged) text += learned_lines(run);
  const auto count = [&](const char* gate) { return run.gates.at(gate).as<int64_t>(); };
  if (count("attempted") > 0) {
    text +=
        std::format("gates    of {} steps, {} certified, {} triggered, {} proposed, {} accepted\n",
                    count("attempted"), count("certified"), count("triggered"), count("proposed"),
                    count("accepted"));
  }
  return text;
}

}  // namespace residua
