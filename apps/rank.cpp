#include <iostream>
#include <optional>

#include "apps/commands.hpp"
#include "apps/common_flags.hpp"
#include "apps/progress_display.hpp"
#include "apps/rank_report.hpp"
#include "apps/truth_flags.hpp"
#include "dispatch/lockstep.hpp"
#include "io/json.hpp"
#include "jobs/ranking/library_file.hpp"
#include "jobs/ranking/ranking_file.hpp"
#include "solvers/petsc/runtime.hpp"

namespace residua {
namespace {

std::optional<CertifyOptions> certify_options(const CommandLine& line) {
  if (line.has("certify")) {
    const Settings given(line.overrides());
    return CertifyOptions{.tolerance = line.has("tolerance") ? std::optional(given.number(
                                                                   "tolerance", 0, non_negative))
                                                             : std::nullopt,
                          .discrepancy = given.number("discrepancy", 0, non_negative),
                          .intersects = line.has("intersect")};
  }
  for (const std::string flag : {"tolerance", "discrepancy", "intersect"}) {
    if (!line.has(flag)) continue;
    throw InputError({.place = "--" + flag,
                      .cause = "belongs to the certificate, which was not asked for",
                      .remedy = "add --certify"});
  }
  return {};
}

RankOptions options_of(const CommandLine& line) {
  return {.anchor = read_anchor(Settings(line.overrides())),
          .refines = line.has("refine"),
          .adds_baselines = line.has("baselines"),
          .adds_objectives = line.has("objectives"),
          .certify = certify_options(line)};
}

void announce(const LibraryFile& library, const RankOptions& options) {
  std::cerr << std::format("ranking {}: {}, models {}, cases {}, {}\n", library.path().string(),
                           describe(library.settings().at("physics")),
                           library.candidate_names().size(), library.all_cases().count,
                           describe_method(options));
  print_notes(library.notes());
}

int print_outcome(const CommandLine& line, const LibraryFile& library, double seconds) {
  const std::string out = line.text("out");
  RankReport report = report_on_ranking(open_result(out, "ranking"));
  if (line.has("json")) {
    report.json["notes"] = Value::array_of(library.notes());
    report.json["warnings"] = Value::array_of(report.warnings);
    report.json["seconds"] = seconds;
    std::cout << to_json(report.json) << '\n';
  } else if (!report.text.empty()) {
    std::cout << report.text << "Wrote " << out << '\n';
  }
  std::cout.flush();
  const std::string path = library.path();
  for (const std::string& warning : report.warnings)
    std::cerr << std::format("warning: {}: {}\n", path, warning);
  for (const std::string& failure : report.failures)
    std::cerr << std::format("error: {}: {}\n", path, failure);
  if (report.failed == 0) return 0;
  std::cerr << std::format("{} of {} cases failed; /failure in {} gives each reason\n",
                           report.failed, library.all_cases().count, out);
  return 1;
}

int run_rank(const CommandLine& line) {
  const Runtime runtime(line.petsc_options());
  const Ranks ranks(MPI_COMM_WORLD);
  const Stopwatch clock;
  RankOptions options;
  at::Device device = at::kCPU;
  std::optional<LibraryFile> library;
  std::optional<TrueSolutions> truth;
  together(ranks, [&] {
    options = options_of(line);
    device = take_hardware(line, runtime);
    truth = chosen_truth(line, library.emplace(line.operand()));
    require_rankable(*library, options, truth ? &*truth : nullptr);
  });
  if (ranks.rank() == 0) announce(*library, options);
  write_ranking(ranks, *library, options, truth ? &*truth : nullptr,
                chosen_output(line, "ranking", {}), ProgressDisplay("rank").sink(), device);
  return ranks.rank() == 0 ? print_outcome(line, *library, clock.seconds()) : 0;
}

}  // namespace

Command rank_command() {
  return {
      .name = "rank",
      .summary = "Rank a library's models without the true solution, alone or under mpirun.",
      .operand = "LIBRARY",
      .flags = {{.name = "out", .value = "FILE", .help = "the ranking (HDF5)", .required = true},
                {.name = "anchor",
                 .value = "ANCHOR",
                 .help = "mean or medoid: the paper's one step from there, on the library's grid",
                 .setting = "anchor"},
                {.name = "refine", .help = "take one more step, and flag the pairs to trust"},
                {.name = "certify", .help = "prove the order of pairs (reaction_diffusion, darcy)"},
                {.name = "tolerance",
                 .value = "TAU",
                 .help = "with --certify: the regret a tolerant winner may have",
                 .setting = "tolerance"},
                {.name = "discrepancy",
                 .value = "EPS",
                 .help = "with --certify: how far your truth may be from this grid's solution",
                 .setting = "discrepancy"},
                {.name = "intersect",
                 .help = "with --certify: tighten the bounds with every anchor"},
                {.name = "baselines", .help = "add every baseline; costs a solve per model"},
                {.name = "objectives", .help = "rescore under ten objectives"},
                {.name = "truth",
                 .value = "FILE[:ARRAY]",
                 .help = "true solutions: adds accuracy, changes no score"},
                truth_axes_flag,
                force_flag,
                device_flag,
                threads_flag,
                json_flag},
      .example = "residua rank library.h5 --out ranking.h5",
      .uses_petsc = true,
      .run = run_rank};
}

}  // namespace residua
