#include <iostream>

#include "analysis/report/report.hpp"
#include "apps/commands.hpp"
#include "apps/common_flags.hpp"
#include "apps/report_pictures.hpp"
#include "io/json.hpp"
#include "io/output_folder.hpp"

namespace residua {
namespace {

int analyze(const CommandLine& line) {
  const std::vector<Path> folders(line.operands().begin(), line.operands().end());
  const Path out = line.text("out", folders.front() / "report");
  const std::vector<Chapter> report = make_report(folders);
  require_output_folder(out);  // Only now, since by default it lies in the first of those.
  // Printed first, so that a folder that cannot be written still gives its tables.
  std::cout << (line.has("json") ? to_json(to_value(report)) + "\n" : to_text(report))
            << std::flush;
  const DrawPictures draw = [&](const Path& json) { return draw_pictures(report, json); };
  write_report(report, out, line.has("no-figures") ? DrawPictures() : draw, line.has("force"));
  std::cerr << "\nwrote " << out.string() << "; open report.html there\n";
  return 0;
}

}  // namespace

Command analyze_command() {
  return {.name = "analyze",
          .summary = "Print the tables of studies' folders, finished or not, and write a report.",
          .operand = "DIR...",
          .flags = {{.name = "out",
                     .value = "FOLDER",
                     .help = "where the report goes (default: report/ in the first DIR)"},
                    {.name = "no-figures", .help = "write the tables alone, which needs no Python"},
                    force_flag,
                    json_flag},
          .example = "residua analyze results/laptop results/cluster --out report",
          .run = analyze};
}

}  // namespace residua
