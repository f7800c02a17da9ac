#include "apps/reference_library.hpp"

#include <cmath>
#include <iostream>
#include <optional>

#include "apps/common_flags.hpp"
#include "apps/progress_display.hpp"
#include "apps/rank_report.hpp"
#include "dispatch/lockstep.hpp"
#include "io/json.hpp"
#include "io/result_file.hpp"
#include "jobs/ranking/library_file.hpp"
#include "jobs/ranking/library_references.hpp"
#include "solvers/petsc/runtime.hpp"

namespace residua {
namespace {

/// A study passes over the keys of another physics, but here one can only be a mistake.
CaseReference reference_of(const CommandLine& line, const LibraryFile& library) {
  if (line.has("scale")) {
    throw InputError({.place = "--scale",
                      .cause = std::format("does not apply to {}, a library", line.operand()),
                      .remedy = "set the resolutions, as in --set reference.refinements=[2,4]"});
  }
  const Settings given(line.overrides());
  const Settings table = given.table("reference");
  CaseReference reference(table, library.settings(), library.prediction_shape());
  given.refuse_unread();
  const Value used = reference.settings();
  for (const std::string& key : table.keys()) {
    if (used.find(key)) continue;
    throw table.error(key, "has no effect on " + line.operand(),
                      "its references have the settings " + describe(used));
  }
  return reference;
}

void announce(const LibraryFile& library, const CaseReference& reference) {
  std::cerr << std::format("solving {}: {}, cases {}, with {}\n", library.path().string(),
                           describe(library.settings().at("physics")), library.all_cases().count,
                           reference.summary());
  if (reference.is_coarser_than_task()) {
    std::cerr << "note: both references are coarser than the task grid, and so less accurate than "
                 "the ranking's own solve; raise reference.points\n";
  }
}

int print_outcome(const CommandLine& line, const CaseReference& reference, double seconds) {
  const std::string out = line.text("out");
  const Hdf5Reader file = open_result(out, "truth");
  const std::vector<std::string> failures = file.read_texts("failure");
  std::vector<int64_t> failed;
  for (int64_t index = 0; index < std::ssize(failures); ++index) {
    if (!failures[index].empty()) failed.push_back(index);
  }
  const Tensor differences = file.read("difference");
  const auto worst = differences.nan_to_num(-1).argmax().item<int64_t>();
  const auto largest = differences[worst].item<double>();

  if (line.has("json")) {
    std::cout << to_json(Value::Table{{"status", failed.empty() ? "done" : "failed"},
                                      {"physics", stored_settings(file).at("physics")},
                                      {"reference", reference.settings()},
                                      {"cases", std::ssize(failures)},
                                      {"failed", std::ssize(failed)},
                                      {"shape", Value::array_of(file.shape("truth"))},
                                      {"largest_difference", largest},
                                      {"seconds", seconds}})
              << '\n';
  } else if (!std::isnan(largest)) {
    std::cout << std::format(
                     "wrote {}: /truth and /truth_coarse, each {}\n"
                     "their largest relative difference is {:.2g}, in case {}",
                     out, describe(file.shape("truth")), largest, worst)
              << '\n';
  }
  std::cout.flush();  // A launcher ends every rank as soon as one exits with a failure.
  if (failed.empty()) return 0;
  std::cerr << std::format(
      "error: {}: case {}: {}\n{} of {} cases failed, and hold NaN: {}; /failure in {} gives each "
      "reason\n",
      line.operand(), failed.front(), failures[failed.front()], failed.size(), failures.size(),
      describe_cases(failed), out);
  return 1;
}

}  // namespace

int reference_library(const CommandLine& line) {
  const Runtime runtime(line.petsc_options());
  const Ranks ranks(MPI_COMM_WORLD);
  const Stopwatch clock;
  std::optional<LibraryFile> library;
  std::optional<CaseReference> reference;
  together(ranks, [&] {
    take_hardware(line, runtime);
    reference.emplace(reference_of(line, library.emplace(line.operand())));
  });
  if (ranks.rank() == 0) announce(*library, *reference);
  write_true_solutions(ranks, *library, *reference, chosen_output(line, "truth", {}),
                       ProgressDisplay("reference").sink());
  return ranks.rank() == 0 ? print_outcome(line, *reference, clock.seconds()) : 0;
}

}  // namespace residua
