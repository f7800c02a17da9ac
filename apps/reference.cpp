#include <format>
#include <iostream>

#include "apps/commands.hpp"
#include "apps/common_flags.hpp"
#include "apps/progress_display.hpp"
#include "io/json.hpp"
#include "io/output_path.hpp"
#include "jobs/reference/reference_job.hpp"
#include "jobs/shipped.hpp"
#include "jobs/training/training_job.hpp"
#include "solvers/common/runtime.hpp"

namespace residua {
namespace {

Value summary(const ReferenceJob& job, const GridSolution& solution, double seconds) {
  const std::optional<double>& error = solution.estimated_error;
  return Value::Table{{"source", job.source()},
                      {"grid", Value::array_of(solution.fields.front().values.sizes().vec())},
                      {"estimated_error", error ? Value(*error) : Value()},
                      {"seconds", seconds}};
}

int run_reference(const CommandLine& line) {
  const Runtime runtime(line.petsc_options());
  if (runtime.rank() > 0) return 0;  // The Fourier solver works on one rank.
  take_hardware(line);

  // The whole file is checked, so that a misspelt table is never passed over.
  const ReferenceJob job = TrainingJob(chosen_problem(line)).reference();
  const Path problem_file = find_problem(line.operand());
  if (!job.available()) {
    throw InputError({.file = problem_file,
                      .cause = job.why_unavailable(),
                      .remedy = "give [exact] or `reference.file`; training needs neither"});
  }
  const Path out = line.text("out");
  require_distinct(out, problem_file);
  for (const Path& input : job.inputs()) require_distinct(out, input);
  require_output_path(out, "reference");

  const Stopwatch clock;
  GridSolution solution;
  {
    ProgressDisplay display("reference");
    display.note(std::format("{} at {} scale, source {}, {}", line.operand(), chosen_scale(line),
                             job.source(), describe(job.settings().at("reference"))));
    solution = job.solve(display.sink());
  }
  job.write(out, solution);

  if (line.has("json")) {
    std::cout << to_json(summary(job, solution, clock.seconds())) << '\n';
    return 0;
  }
  std::cout << std::format("wrote {}: {} on a grid of {}", out.string(),
                           join(names_of(solution.fields)),
                           describe(solution.fields.front().values.sizes()));
  if (solution.estimated_error) {
    std::cout << std::format(", estimated error {:.2g}", *solution.estimated_error);
  }
  std::cout << '\n';
  return 0;
}

}  // namespace

Command reference_command() {
  return {.name = "reference",
          .summary = "Solve a problem with a classical method, to score networks against.",
          .operand = "PROBLEM",
          .flags = {{.name = "out", .value = "FILE", .help = "the HDF5 result", .required = true},
                    scale_flag,
                    set_flag,
                    threads_flag,
                    json_flag},
          .example = "residua reference burgers --out reference.h5 --set parameters.nu=0.01",
          .uses_petsc = true,
          .run = run_reference};
}

}  // namespace residua
