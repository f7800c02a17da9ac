#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "io/files.hpp"

namespace residua {

/// One call of sbatch: a stage's array, or the analysis.
struct JobRecord {
  std::string stem{};  ///< "stage-1" or "analysis".
  /// Its name in SLURM, which no other job has. Ids are reused, and one is lost if sbatch's answer
  /// is.
  std::string name{};
  std::string id{};        ///< Empty until sbatch has answered.
  std::size_t shards = 0;  ///< 0 for the analysis.
  /// The names of the jobs that it waits for.
  std::vector<std::string> after{};
};

/// What one `residua submit` leaves in DIR/submissions/NAME/:
///
///     record.json       its jobs, written before the first is submitted
///     STEM.sh           a job's script
///     STEM-K.tasks      the ids of the tasks of a stage's shard K
///     STEM-K.log        that job's output, or STEM.log
class SubmissionRecord {
 public:
  /// A new one, under a name of its own in a study's folder. Nothing is written yet.
  static SubmissionRecord create(const Path& root, const std::string& study);

  /// Those in a study's folder. The jobs in a record that was copied from another folder work on
  /// that one, and are left out. Throws InputError.
  static std::vector<SubmissionRecord> read_all(const Path& root);

  const Path& folder() const { return folder_; }
  const std::vector<JobRecord>& jobs() const { return jobs_; }
  Path script(const JobRecord& job) const { return folder_ / (job.stem + ".sh"); }
  Path task_list(const JobRecord& job, std::size_t shard) const;
  std::vector<std::string> read_tasks(const JobRecord& job, std::size_t shard) const;

  /// Names the job.
  const JobRecord& add(JobRecord job);
  void set_id(std::size_t job, std::string id) { jobs_.at(job).id = std::move(id); }
  void store() const;

 private:
  SubmissionRecord(Path folder, std::string study);
  static SubmissionRecord read(const Path& folder);
  std::string name_of(const JobRecord& job) const;

  Path folder_;  ///< Canonical.
  std::string study_;
  std::vector<JobRecord> jobs_;
};

}  // namespace residua
