#include "apps/report_pictures.hpp"

#include <iostream>
#include <list>

#include "analysis/training/shown_runs.hpp"
#include "core/error.hpp"
#include "io/json.hpp"
#include "jobs/figures/error_fields.hpp"
#include "jobs/figures/figure_scripts.hpp"

namespace residua {
namespace {

/// The script's entry for one figure of error fields, whose numbers this writes to `data`.
Value prepare_fields(const Chapter& chapter, const ShownRuns& shown, const Path& data) {
  std::vector<Path> files;
  Value::Array runs;
  for (const auto& [label, observation] : shown.runs) {
    const bool is_done = observation->state == TaskState::done;
    files.push_back(is_done ? observation->files.at("run") : Path());
    runs.emplace_back(Value::Table{{"label", label}, {"status", status_of(*observation)}});
  }
  write_error_fields(shown.reference, files, data);
  return Value::Table{{"stem", chapter.stem},
                      {"title", shown.title},
                      {"data", data.string()},
                      {"runs", std::move(runs)}};
}

std::vector<Picture> run_script(const std::vector<Chapter>& report, const Path& json) {
  const FigureScripts scripts;
  // Never committed, so these go when the figures are done.
  std::list<AtomicFile> scratch;
  const auto temporary = [&] { return scratch.emplace_back(json).temporary(); };

  Value::Array fields;
  for (const Chapter& chapter : report) {
    for (const ShownRuns& shown : runs_to_show(chapter.study)) {
      try {
        fields.push_back(prepare_fields(chapter, shown, temporary()));
      } catch (const InputError& failure) {
        std::cerr << "note: a figure of error fields is left out: " << failure.what() << '\n';
      }
    }
  }
  const Path request = temporary();
  const Path answer = temporary();
  write_text(request, to_json(fields));
  const std::string notes =
      scripts.run("study.py", {"--report=" + json.string(), "--fields=" + request.string(),
                               "--listing=" + answer.string()});
  if (!notes.empty()) std::cerr << notes << '\n';

  std::vector<Picture> pictures;
  const Value listing = parse_json(read_text(answer), answer);
  for (const Value& entry : listing.as<Value::Array>()) {
    pictures.push_back({.stem = describe(entry.at("stem")),
                        .file = describe(entry.at("file")),
                        .caption = describe(entry.at("caption"))});
  }
  return pictures;
}

}  // namespace

std::vector<Picture> draw_pictures(const std::vector<Chapter>& report, const Path& json) {
  try {
    return run_script(report, json);
  } catch (const std::exception& failure) {
    std::cerr << "note: the report has no figures: " << failure.what() << '\n';
    return {};
  }
}

}  // namespace residua
