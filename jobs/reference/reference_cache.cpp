#include "jobs/reference/reference_cache.hpp"

#include <algorithm>
#include <cstdlib>

#include "io/digest.hpp"
#include "jobs/identity.hpp"
#include "solvers/petsc/options.hpp"

namespace residua {
namespace {

namespace fs = std::filesystem;

Path variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

Path checksum_path(Path entry) { return entry.replace_extension("seal"); }

std::string checksum_of_entry(const Path& entry) {
  return Digest().add(entry.stem().string()).add(checksum(entry)).hex();
}

bool is_entry(const fs::directory_entry& file) {
  const std::string key = file.path().stem();
  return file.is_regular_file() && file.path().extension() == ".h5" &&
         key.size() == Digest().hex().size() &&
         key.find_first_not_of("0123456789abcdef") == std::string::npos;
}

}  // namespace

Path reference_cache_folder() {
  if (const Path own = variable("RESIDUA_CACHE"); !own.empty()) return own / "references";
  if (const Path all = variable("XDG_CACHE_HOME"); !all.empty()) return all / "residua/references";
  const Path home = variable("HOME");  // Where there is none, Runtime sets it to the root.
  return home.has_relative_path() ? home / ".cache/residua/references" : Path();
}

ReferenceCache::ReferenceCache(std::vector<std::string> petsc_options, Path folder,
                               std::uintmax_t capacity)
    : petsc_options_(std::move(petsc_options)), folder_(std::move(folder)), capacity_(capacity) {}

Path ReferenceCache::entry(const ReferenceJob& job) const {
  if (folder_.empty() || !job.solver()) return {};
  const Value key = Value::Array{job.settings(), Value::array_of(petsc_options_)};
  return folder_ / (canonical_digest(key) + ".h5");
}

std::optional<GridSolution> ReferenceCache::find(const ReferenceJob& job) const {
  const Path path = entry(job);
  try {
    if (!fs::is_regular_file(path) || !fs::is_regular_file(checksum_path(path)) ||
        read_text(checksum_path(path)) != checksum_of_entry(path)) {
      return std::nullopt;
    }
    std::error_code read_only;
    fs::last_write_time(path, fs::file_time_type::clock::now(), read_only);
    return job.read(path);
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

void ReferenceCache::keep(const ReferenceJob& job, const GridSolution& solution) const {
  const Path path = entry(job);
  if (path.empty()) return;
  try {
    job.write(path, solution);
    write_text(checksum_path(path), checksum_of_entry(path));
    make_room(path);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // The next run solves again.
  }
}

void ReferenceCache::make_room(const Path& newest) const {
  std::vector<std::pair<fs::file_time_type, Path>> older;
  for (const fs::directory_entry& file : fs::directory_iterator(folder_)) {
    if (is_entry(file) && file.path() != newest) older.emplace_back(file.last_write_time(), file);
  }
  std::ranges::sort(older, std::greater());
  std::uintmax_t bytes = fs::file_size(newest);
  for (const auto& [used, path] : older) {
    bytes += fs::file_size(path);
    if (bytes <= capacity_) continue;
    fs::remove(checksum_path(path));
    fs::remove(path);
  }
}

GridSolution cached_reference(const ReferenceJob& job,
                              const std::vector<std::string>& petsc_options,
                              const Progress& progress, double seconds) {
  const ReferenceCache cache(petsc_options);
  if (std::optional<GridSolution> kept = cache.find(job)) return *std::move(kept);
  GridSolution solution = job.solve(progress, seconds);
  cache.keep(job, solution);
  return solution;
}

OptionalReference reference_for_scoring(const ReferenceJob& job, const Progress& progress) {
  if (!job.available()) return {.why_absent = job.why_unavailable()};
  try {
    return {.solution = cached_reference(job, numerical_petsc_options(), progress,
                                         job.is_prescribed() ? INFINITY : 20)};
  } catch (const SolveFailure& failure) {
    if (job.settings().at("reference.solver") != Value("auto")) throw;
    return {.why_absent = failure.what()};
  }
}

}  // namespace residua
