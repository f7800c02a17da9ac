#include <algorithm>
#include <iostream>
#include <optional>

#include "analysis/ranking/metrics.hpp"
#include "analysis/ranking/panel.hpp"
#include "apps/commands.hpp"
#include "apps/common_flags.hpp"
#include "apps/progress_display.hpp"
#include "apps/rank_report.hpp"
#include "apps/truth_flags.hpp"
#include "dispatch/lockstep.hpp"
#include "io/json.hpp"
#include "io/output_path.hpp"
#include "jobs/ranking/rank_library.hpp"
#include "solvers/petsc/options.hpp"
#include "solvers/petsc/runtime.hpp"

namespace residua {
namespace {

std::optional<CertifyOptions> certify_options(const CommandLine& line) {
  if (line.has("certify")) {
    const Settings given(line.overrides());
    return CertifyOptions{.tolerance = given.number("tolerance", loss_tolerance, non_negative),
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
  const std::string anchor = line.choice("anchor", "mean", names_of(anchors));
  return {.anchor = *std::ranges::find(anchors, anchor, &Anchor::name),
          .refines = line.has("refine"),
          .adds_baselines = line.has("baselines"),
          .adds_objectives = line.has("objectives"),
          .certify = certify_options(line)};
}

void require_certificate(const LibraryFile& library) {
  if (library.family().certifiable()) return;
  throw InputError(
      {.file = library.path(),
       .place = "--certify",
       .cause =
           std::format("{} cannot be certified. The proof needs a strongly monotone operator, "
                       "whose residual bounds the error; reaction_diffusion and darcy have one",
                       describe(library.settings().at("physics"))),
       .remedy = "use --refine, whose second step estimates which pairs to trust, without proof"});
}

void require_known_cases(const TruthFile& truth, const LibraryFile& library) {
  if (!truth.assumes_leading_cases()) return;
  throw truth.error(std::format("has {} rows, but the library has {} cases", truth.cases().size(),
                                library.all_cases().count),
                    "give each row's case, from 0, in a second array: /cases in HDF5, or `cases` "
                    "in an .npz");
}

Provenance provenance_of(const LibraryFile& library, const RankOptions& options) {
  Provenance provenance{
      .kind = "ranking", .settings = library.settings(), .inputs = {library.path()}};
  Value& settings = provenance.settings;
  settings.merge(settings_of(options));
  if (const std::vector<std::string> petsc = numerical_petsc_options(); !petsc.empty()) {
    settings["petsc_options"] = Value::array_of(petsc);
  }
  if (options.truth) provenance.inputs.push_back(options.truth->path());
  return provenance;
}

/// This rank's share of the cases, for checking.
CaseRange share_of(const LibraryFile& library, const Ranks& ranks) {
  const auto start = [&](int rank) { return library.all_cases().count * rank / ranks.size(); };
  return {.first = start(ranks.rank()), .count = start(ranks.rank() + 1) - start(ranks.rank())};
}

void announce(const LibraryFile& library, const RankOptions& options) {
  std::cerr << std::format("ranking {}: {}, models {}, cases {}, {} anchor\n",
                           library.path().string(), describe(library.settings().at("physics")),
                           library.candidate_names().size(), library.all_cases().count,
                           options.anchor.name);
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

int rank(const CommandLine& line) {
  const Runtime runtime(line.petsc_options());
  const Ranks ranks(MPI_COMM_WORLD);
  const Stopwatch clock;
  const bool leads = ranks.rank() == 0;
  RankOptions options;
  std::optional<LibraryFile> library;
  std::optional<TruthFile> truth;
  together(ranks, [&] {
    options = options_of(line);
    take_hardware(line, runtime);
    library.emplace(line.operand());
    if (options.certify) require_certificate(*library);
    truth = chosen_truth(line, *library);
    if (truth) {
      options.truth = &*truth;
      require_known_cases(*truth, *library);
    }
    library->check_inputs(share_of(*library, ranks));
  });

  std::optional<ResultWriter> writer;
  together(ranks, [&] {
    if (!leads) return;
    const Provenance provenance = provenance_of(*library, options);
    require_replaceable(chosen_output(line, provenance.kind, provenance.inputs));
    announce(*library, options);
    writer.emplace(line.text("out"), provenance);
  });

  if (!leads) {
    rank_on_ranks(ranks, *library, options, nullptr, ignore_progress);
    return 0;
  }
  const Tensor scores =
      rank_on_ranks(ranks, *library, options, &*writer, ProgressDisplay("rank").sink());
  write_panel(choose_for_panel(scores), *writer);
  if (truth && truth->has_coarse())
    writer->write("truth/coarse_loss", truth->coarse_losses(*library));
  writer->commit();
  return print_outcome(line, *library, clock.seconds());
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
                 .help = "mean (default), or medoid, which resists a model that is far off"},
                {.name = "refine", .help = "take a second step, and flag the pairs to trust"},
                {.name = "certify", .help = "prove the order of pairs (reaction_diffusion, darcy)"},
                {.name = "tolerance",
                 .value = "TAU",
                 .help = "with --certify: the regret a tolerant winner may have (default 1e-6)",
                 .setting = "tolerance"},
                {.name = "discrepancy",
                 .value = "EPS",
                 .help = "with --certify: how far your truth may be from this grid's solution",
                 .setting = "discrepancy"},
                {.name = "intersect",
                 .help = "with --certify: tighten the bounds with every anchor"},
                {.name = "baselines", .help = "add every baseline; costs a solve per model"},
                {.name = "objectives", .help = "rescore under ten objectives, with no new solve"},
                {.name = "truth",
                 .value = "FILE[:ARRAY]",
                 .help = "true solutions: adds accuracy, changes no score"},
                truth_axes_flag,
                force_flag,
                threads_flag,
                json_flag},
      .example = "residua rank library.h5 --out ranking.h5 --refine",
      .uses_petsc = true,
      .run = rank};
}

}  // namespace residua
