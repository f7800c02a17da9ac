#include <iostream>

#include "analysis/report.hpp"
#include "apps/commands.hpp"
#include "apps/common_flags.hpp"
#include "io/json.hpp"

namespace residua {
namespace {

int analyze(const CommandLine& line) {
  const Path folder = line.operand();
  const std::vector<Chapter> report = make_report(folder);
  // Printed first, so that a folder that cannot be written still gives its tables.
  std::cout << (line.has("json") ? to_json(to_value(report)) + "\n" : to_text(report))
            << std::flush;
  write_report(report, folder / "report");
  std::cerr << "\nwrote " << (folder / "report").string() << '\n';
  return 0;
}

}  // namespace

Command analyze_command() {
  return {.name = "analyze",
          .summary = "Print the tables of a study's folder, finished or not, and write DIR/report.",
          .operand = "DIR",
          .flags = {json_flag},
          .example = "residua analyze results/demo",
          .run = analyze};
}

}  // namespace residua
