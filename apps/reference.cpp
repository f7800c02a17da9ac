#include <format>
#include <iostream>

#include "apps/commands.hpp"
#include "apps/common_flags.hpp"
#include "apps/progress_display.hpp"
#include "apps/reference_library.hpp"
#include "dispatch/ranks.hpp"
#include "io/json.hpp"
#include "io/output_path.hpp"
#include "jobs/reference/reference_cache.hpp"
#include "jobs/reference/shared_solve.hpp"
#include "jobs/shipped.hpp"
#include "jobs/training/training_job.hpp"
#include "solvers/petsc/options.hpp"
#include "solvers/petsc/runtime.hpp"

namespace residua {
namespace {

Value summary(const ReferenceJob& job, const GridSolution& solution, bool cached, double seconds) {
  const std::optional<double>& error = solution.estimated_error;
  return Value::Table{{"source", job.source()},
                      {"grid", Value::array_of(solution.fields.front().values.sizes().vec())},
                      {"estimated_error", error ? Value(*error) : Value()},
                      {"seconds", seconds},
                      {"cached", cached}};
}

/// The whole file is checked, so that a misspelt table is never passed over.
TrainingJob job_of(const CommandLine& line) { return TrainingJob(chosen_problem(line)); }

/// The part of rank zero.
void make_reference(const CommandLine& line, const Runtime& runtime, SharedSolve& shared) {
  take_hardware(line);
  const TrainingJob whole = job_of(line);
  const ReferenceJob& job = whole.reference();
  job.require_available();
  std::vector<Path> inputs = whole.input_files();
  inputs.push_back(find_problem(line.operand()));
  require_replaceable(chosen_output(line, "reference", inputs));

  const Stopwatch clock;
  const ReferenceCache cache(numerical_petsc_options(),
                             line.has("no-cache") ? Path() : reference_cache_folder());
  const std::optional<GridSolution> kept = cache.find(job);
  GridSolution solution;
  {
    ProgressDisplay display("reference");
    display.note(std::format("{} at {} scale, source {}, {}", line.operand(), chosen_scale(line),
                             job.source(), describe(job.settings().at("reference"))));
    if (kept) display.note("note: taken from the cache; --no-cache solves again");
    if (!kept && SharedSolve::uses_ranks(job)) take_hardware(line, runtime);
    solution = kept ? *kept : shared.solve(job, display.sink());
  }
  print_notes(solution.notes);
  const Path out = line.text("out");
  job.write(out, solution);
  if (!kept) cache.keep(job, solution);

  if (line.has("json")) {
    std::cout << to_json(summary(job, solution, kept.has_value(), clock.seconds())) << '\n';
    return;
  }
  std::cout << std::format("wrote {}: {} {}", out.string(), join(names_of(solution.fields)),
                           solution.describe_locations());
  if (solution.estimated_error) {
    std::cout << std::format(", estimated error {:.2g}", *solution.estimated_error);
  }
  std::cout << '\n';
}

int run_reference(const CommandLine& line) {
  if (names_a_library(line)) return reference_library(line);
  const Runtime runtime(line.petsc_options());
  const Ranks ranks(MPI_COMM_WORLD);
  if (runtime.rank() > 0) {
    SharedSolve::join(ranks, [&] {
      take_hardware(line, runtime);
      return job_of(line).reference();
    });
    return 0;
  }
  SharedSolve shared(ranks);
  make_reference(line, runtime, shared);
  return 0;
}

}  // namespace

Command reference_command() {
  return {
      .name = "reference",
      .summary = "Solve a problem, or a library's cases, classically, to score networks against.",
      .operand = "PROBLEM|LIBRARY",
      .flags = {{.name = "out", .value = "FILE", .help = "the HDF5 result", .required = true},
                scale_flag,
                set_flag,
                {.name = "no-cache", .help = "solve again, and leave the cache as it is"},
                force_flag,
                threads_flag,
                json_flag},
      .example = "residua reference burgers --out reference.h5 --set parameters.nu=0.01",
      .uses_petsc = true,
      .run = run_reference};
}

}  // namespace residua
