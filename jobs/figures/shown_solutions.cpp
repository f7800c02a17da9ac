#include "jobs/figures/shown_solutions.hpp"

#include "io/json.hpp"
#include "jobs/reference/reference_cache.hpp"
#include "jobs/reference/reference_file.hpp"

namespace residua {
namespace {

/// Where the file that a run read under this name is now.
Path find_input(const Hdf5Reader& run, const Path& name) {
  const Value checksums =
      parse_json(Settings(run.attributes()).text("input_checksums", "{}"), run.path());
  const Path folder = run.path().parent_path();
  for (const auto& [read_as, digest] : checksums.as<Value::Table>()) {
    if (Path(read_as).filename() != name.filename()) continue;
    for (const Path& place : {Path(read_as), folder / read_as, folder / name.filename()}) {
      std::error_code absent;
      if (is_regular_file(place, absent) && Value(checksum(place)) == digest) return place;
    }
  }
  throw InputError({.file = name,
                    .cause = "has moved or changed since the run was trained",
                    .remedy = "name it with --reference"});
}

}  // namespace

GridSolution reference_of_run(const Hdf5Reader& run, const Progress& progress) {
  Value settings = stored_settings(run);
  if (const Value* file = settings.find("reference.file")) {
    settings.set("reference.file", find_input(run, file->as<std::string>()).string());
  }
  const Settings root(settings);
  const ReferenceJob job(read_problem(root), root);
  if (!job.available()) {
    throw InputError({.cause = job.why_unavailable(), .remedy = "name one with --reference"});
  }
  return cached_reference(job, {}, progress);
}

GridSolution read_fields(const Path& path, Problem problem) {
  problem.scores.clear();
  return read_reference_file(path, problem);
}

}  // namespace residua
