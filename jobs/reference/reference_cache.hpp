#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "jobs/reference/reference_job.hpp"

namespace residua {

/// `references` in $RESIDUA_CACHE, or else in $XDG_CACHE_HOME/residua or ~/.cache/residua. Empty
/// if there is no home.
Path reference_cache_folder();

/// Solved references, each kept under a digest of its settings, its solver's revision and the
/// `numerical_petsc_options`. An entry counts only if a second file holds the checksum of its key
/// and bytes, so one that is incomplete or foreign is never opened. Any number of processes may
/// share a folder. Nothing here throws on account of the folder.
class ReferenceCache {
 public:
  static constexpr std::uintmax_t default_capacity = std::uintmax_t{2} << 30U;

  /// An empty `folder` keeps nothing. Beyond `capacity` bytes, the entries unused for longest go.
  explicit ReferenceCache(std::vector<std::string> petsc_options,
                          Path folder = reference_cache_folder(),
                          std::uintmax_t capacity = default_capacity);

  /// Where the job's solution is kept. Empty unless it comes from a solver.
  Path entry(const ReferenceJob& job) const;

  /// What `keep` was given, bit for bit.
  std::optional<GridSolution> find(const ReferenceJob& job) const;
  void keep(const ReferenceJob& job, const GridSolution& solution) const;

 private:
  void make_room(const Path& newest) const;

  std::vector<std::string> petsc_options_;
  Path folder_;
  std::uintmax_t capacity_;
};

/// `job.solve`, through the user's cache. `petsc_options` is `numerical_petsc_options()`.
GridSolution cached_reference(const ReferenceJob& job,
                              const std::vector<std::string>& petsc_options,
                              const Progress& progress, double seconds = INFINITY);

struct OptionalReference {
  std::optional<GridSolution> solution{};
  std::string why_absent{};
};

/// The solution to score a training run against, through the user's cache. Training needs none, so
/// a solver's failure is thrown only if the user named that solver. Unless the job
/// `is_prescribed`, it gives up at 20 seconds.
OptionalReference reference_for_scoring(const ReferenceJob& job, const Progress& progress);

}  // namespace residua
