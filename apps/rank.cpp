#include <algorithm>
#include <iostream>

#include "apps/commands.hpp"
#include "apps/common_flags.hpp"
#include "apps/progress_display.hpp"
#include "io/json.hpp"
#include "io/output_path.hpp"
#include "jobs/ranking/rank_library.hpp"
#include "rank/scores.hpp"

namespace residua {
namespace {

/// Longer lists of cases are left to the result file.
constexpr int64_t most_listed = 12;

/// What the command tells of the ranking that it wrote.
struct Summary {
  explicit Summary(const Hdf5Reader& ranking)
      : names(ranking.read_texts("candidate_names")),
        failures(ranking.read_texts("failure")),
        scores(ranking.read("scores")),
        table(standings(scores)),
        failed(std::ranges::count_if(failures, [](const auto& why) { return !why.empty(); })) {}

  int64_t cases() const { return scores.size(0); }

  std::vector<std::string> names;
  std::vector<std::string> failures;
  Tensor scores;
  std::vector<Standing> table;
  int64_t failed;
};

void report_failures(const Summary& summary, const Path& library, const Path& out) {
  int64_t listed = 0;
  for (int64_t c = 0; c < summary.cases() && listed < most_listed; ++c) {
    if (summary.failures[c].empty()) continue;
    std::cerr << std::format("error: {}: case {}: {}\n", library.string(), c, summary.failures[c]);
    ++listed;
  }
  std::cerr << std::format("{} of {} cases failed; /failure in {} gives each reason\n",
                           summary.failed, summary.cases(), out.string());
}

void print_tables(const Summary& summary) {
  std::cout << std::format("{:>5}  {:>6}  {:>10}  {}\n", "place", "wins", "mean score", "model");
  int place = 0;
  for (const Standing& row : summary.table) {
    std::cout << std::format("{:>5}  {:>6}  {:>10.3e}  {}\n", ++place, row.wins, row.mean_score,
                             summary.names[row.candidate]);
  }
  if (summary.cases() <= most_listed) {
    std::cout << std::format("\n{:>5}  {:>10}  {}\n", "case", "score", "winner");
    for (int64_t c = 0; c < summary.cases(); ++c) {
      const int64_t winner = winner_of(summary.scores[c]);
      std::cout << (winner == no_winner ? std::format("{:>5}  {:>10}\n", c, "failed")
                                        : std::format("{:>5}  {:>10.3e}  {}\n", c,
                                                      summary.scores[c][winner].item<double>(),
                                                      summary.names[winner]));
    }
  }
  std::cout << "\nA score estimates a model's squared L2 error; the smallest wins.\n";
}

Value as_json(const Summary& summary, const Value& settings, double seconds) {
  Value::Array wins(summary.names.size());
  Value::Array mean_scores(summary.names.size());
  for (const Standing& row : summary.table) {
    wins[row.candidate] = row.wins;
    mean_scores[row.candidate] = row.mean_score;
  }
  Value::Array winners;
  for (const Tensor& scores : summary.scores.unbind()) winners.emplace_back(winner_of(scores));
  return Value::Table{{"status", summary.failed == 0 ? "done" : "failed"},
                      {"physics", settings.at("physics")},
                      {"anchor", settings.at("anchor")},
                      {"cases", summary.cases()},
                      {"failed", summary.failed},
                      {"candidate_names", Value::array_of(summary.names)},
                      {"wins", wins},
                      {"mean_scores", mean_scores},
                      {"winner", winners},
                      {"seconds", seconds}};
}

int rank(const CommandLine& line) {
  const Path path = line.operand();
  const Path out = line.text("out");
  const std::string anchor_name = line.choice("anchor", "mean", names_of(anchors));
  const Anchor& anchor = *std::ranges::find(anchors, anchor_name, &Anchor::name);
  take_hardware(line);

  const Stopwatch clock;
  const LibraryFile library(path);
  library.check_inputs();
  require_distinct(out, path);
  require_output_path(out, "ranking");

  Value settings = library.settings();
  settings["anchor"] = anchor_name;
  std::cerr << std::format("ranking {}: {}, models {}, cases {}, {} anchor\n", path.string(),
                           describe(settings.at("physics")), library.candidate_names().size(),
                           library.all_cases().count, anchor_name);
  {
    ProgressDisplay display("rank");
    ResultWriter writer(out, {.kind = "ranking", .settings = settings, .inputs = {path}});
    rank_library(library, library.all_cases(), anchor, writer, display.sink());
    writer.commit();
  }

  const Summary summary(open_result(out, "ranking"));
  if (line.has("json")) {
    std::cout << to_json(as_json(summary, settings, clock.seconds())) << '\n';
  } else if (summary.failed < summary.cases()) {
    print_tables(summary);
    std::cout << "Wrote " << out.string() << '\n';
  }
  if (summary.failed == 0) return 0;
  report_failures(summary, path, out);
  return 1;
}

}  // namespace

Command rank_command() {
  return {
      .name = "rank",
      .summary = "Rank a library's models without the true solution.",
      .operand = "LIBRARY",
      .flags = {{.name = "out", .value = "FILE", .help = "the ranking (HDF5)", .required = true},
                {.name = "anchor",
                 .value = "ANCHOR",
                 .help = "mean (default), or medoid, which resists a model that is far off"},
                threads_flag,
                json_flag},
      .example = "residua rank library.h5 --out ranking.h5",
      .run = rank};
}

}  // namespace residua
