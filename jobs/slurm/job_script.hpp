#pragma once

#include <string>
#include <vector>

#include "jobs/slurm/site.hpp"
#include "jobs/slurm/submission_record.hpp"

namespace residua {

/// What sbatch is given for one job, but for the jobs that it waits for.
struct JobScript {
  /// The script has these as directives. Only on the command line do they win over the environment.
  std::vector<std::string> options{};
  std::string text{};
};

/// The script of one of a record's jobs. A stage calls `residua run` with `run_words`, from the
/// present working folder. Throws InputError for a folder that SLURM cannot name.
JobScript script_of(const SubmissionRecord& record, const JobRecord& job, const Site& given,
                    const std::vector<std::string>& run_words);

/// A word of bash, on one line, that stands for exactly `text`.
std::string shell_word(const std::string& text);

}  // namespace residua
