#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "jobs/slurm/job_script.hpp"
#include "jobs/slurm/slurm_client.hpp"
#include "jobs/study/plan.hpp"
#include "jobs/study/shards.hpp"

namespace residua {

/// A job of an earlier submission that is still waiting or running.
struct EarlierJob {
  JobRecord record{};
  std::vector<std::string> tasks{};  ///< The ids in those of its shards that have not ended.
};

/// Those of every study in a folder. Asks SLURM only if the folder has records.
/// Throws SlurmFailure or InputError.
std::vector<EarlierJob> earlier_jobs(const Path& root, const SlurmClient& slurm);

/// The jobs that a study still lacks: an array for each stage, then the analysis. Each waits for
/// those before it to end in any way, so that no job waits for ever; a task whose need is
/// missing is then skipped.
class Submission {
 public:
  struct Request {
    std::string study{};
    Path root{};
    Site site{};
    /// What follows `residua run` in each shard, but for the device if the site uses GPUs.
    std::vector<std::string> run_words{};
  };
  struct Job {
    ShardStage shards{};  ///< None for the analysis. Their durations are on the site.
    Site site{};          ///< Without GPUs, unless its tasks use them.
    JobScript script{};
  };

  /// Writes nothing. `graph` must have been read after `earlier`, or a job that ended between the
  /// two would be repeated.
  Submission(const Plan& plan, std::vector<TaskNode> graph, const std::vector<EarlierJob>& earlier,
             Request request);

  const SubmissionRecord& record() const { return record_; }
  /// In the order of the record's.
  const std::vector<Job>& jobs() const { return jobs_; }
  /// The unfinished tasks that are left to earlier jobs.
  int64_t queued_tasks() const { return queued_tasks_; }
  /// The ids of the earlier jobs that hold unfinished tasks of the plan, by name.
  const std::map<std::string, std::string>& awaited() const { return awaited_; }

  /// Writes the task lists, scripts and record, then submits the jobs in turn. If that throws
  /// SlurmFailure, the jobs that have an id stay queued and recorded.
  void send(const SlurmClient& slurm);

 private:
  /// Returns its name.
  std::string add_job(std::string stem, const std::set<std::string>& after, ShardStage shards);
  void write_files() const;

  const Plan& plan_;
  Request request_;
  SubmissionRecord record_;
  std::vector<Job> jobs_;
  std::map<std::string, std::string> awaited_;
  int64_t queued_tasks_ = 0;
};

}  // namespace residua
