#include <format>
#include <iostream>

#include "apps/commands.hpp"
#include "apps/common_flags.hpp"
#include "apps/integral_report.hpp"
#include "apps/progress_display.hpp"
#include "apps/reference_library.hpp"
#include "dispatch/ranks.hpp"
#include "io/json.hpp"
#include "io/output_path.hpp"
#include "jobs/prediction/prediction_file.hpp"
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

/// A name that tells no format gets HDF5.
bool is_result_path(const Path& path) {
  return solution_format(path).value_or(SolutionFormat::hdf5) == SolutionFormat::hdf5;
}

/// The part of rank zero.
void make_reference(const CommandLine& line, const Runtime& runtime, SharedSolve& shared) {
  take_hardware(line);
  const TrainingJob whole = job_of(line);
  const ReferenceJob& job = whole.reference();
  job.require_available();
  std::vector<Path> inputs = whole.input_files();
  inputs.push_back(find_problem(line.operand()));
  const Output out = chosen_output(line, "reference", inputs);
  const bool is_result = is_result_path(out.path);
  if (is_result) {
    require_replaceable(out);
  } else {
    require_usable(out);
  }
  std::vector<Integral> integrals;
  if (line.has("integrate")) {
    integrals = QuantityReader(whole.settings(), whole.problem())
                    .integrals(line.texts("integrate"), "--integrate");
  }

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
  if (!kept) cache.keep(job, solution);
  std::vector<Path> files{out.path};
  if (is_result) {
    job.write(out.path, solution);
  } else {
    files = export_reference(whole.settings(), solution, out);
  }
  const double seconds = clock.seconds();
  IntegralReport report;
  if (!integrals.empty()) {
    const ContinuousSolution continuous =
        continuous_reference(whole.settings(), solution, line.operand());
    if (continuous.is_interpolated()) print_notes({interpolation_note});
    report = IntegralReport(continuous, integrals, {});
  }

  if (line.has("json")) {
    Value json = summary(job, solution, kept.has_value(), seconds);
    json["out"] = files.front().string();
    report.add_to(json);
    std::cout << to_json(json) << '\n';
    return;
  }
  const bool is_on_a_mesh = whole.problem().geometry && job.source() != "file" &&
                            solution_format(out.path) == SolutionFormat::vtk;
  std::cout << std::format("wrote {}: {} {}", describe_files(files),
                           join(names_of(solution.fields)),
                           is_on_a_mesh ? "on a mesh" : solution.describe_locations());
  if (solution.estimated_error) {
    std::cout << std::format(", estimated error {:.2g}", *solution.estimated_error);
  }
  std::cout << '\n' << report.text();
}

int run_reference(const CommandLine& line) {
  if (names_a_library(line)) {
    if (!line.has("integrate") && is_result_path(line.text("out"))) return reference_library(line);
    throw InputError({.file = line.operand(),
                      .cause = "is read as a library, whose solutions go to HDF5 alone",
                      .remedy = "end --out in .h5 and remove --integrate; to convert or integrate "
                                "a stored reference, use `residua predict`"});
  }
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
      .flags = {{.name = "out",
                 .value = "FILE",
                 .help = "the result, as .h5, or its fields as .csv, .vtu or .pvd",
                 .required = true},
                integrate_flag,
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
