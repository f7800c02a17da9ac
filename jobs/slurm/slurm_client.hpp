#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "io/files.hpp"

namespace residua {

/// One of SLURM's commands is missing, or did not do what it was asked.
class SlurmFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A job that is waiting or running.
struct QueuedJob {
  std::string id{};
  std::set<std::size_t> elements{};  ///< Those of an array that have not ended.
};

/// SLURM's commands on PATH, called without a shell.
class SlurmClient {
 public:
  /// Jobs inherit the environment as it is now. So make the client before MPI starts, which adds
  /// settings for a lone process that would break a job's ranks. All calls go to `cluster`, or to
  /// the local one if that is empty.
  explicit SlurmClient(const std::string& cluster = "");

  /// Throws SlurmFailure unless sbatch is on PATH.
  static void require_sbatch();

  /// Returns the job's id. These options win over the script's and over SBATCH_ variables.
  std::string submit(const std::vector<std::string>& options, const Path& script) const;

  /// Those of the named jobs, of any user, that have not ended.
  std::map<std::string, QueuedJob> queued(const std::vector<std::string>& names) const;

  /// The most elements that an array may have, if the cluster tells.
  std::optional<int64_t> largest_array() const;

 private:
  /// The command's standard output.
  std::string call(std::vector<std::string> words) const;

  std::vector<std::string> environment_;
};

}  // namespace residua
