#include "jobs/slurm/slurm_client.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <format>
#include <iostream>
#include <regex>
#include <sstream>

#include "core/error.hpp"
#include "jobs/slurm/directives.hpp"
#include "jobs/subprocess.hpp"

namespace residua {
namespace {

/// So many names stay well below the limit on the length of one argument.
constexpr std::ptrdiff_t names_per_call = 500;

/// A job that was just cancelled is COMPLETING. So is one that is being requeued, but a second job
/// for its tasks does no harm.
constexpr auto final_states = std::to_array<std::string_view>(
    {"BOOT_FAIL", "CANCELLED", "COMPLETED", "COMPLETING", "DEADLINE", "FAILED", "NODE_FAIL",
     "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"});

/// Variables that would hide jobs from squeue or make an array of the analysis, and those that the
/// site has taken over: the cluster, and GPUs, which only some jobs are to hold.
bool is_misleading(const std::string& variable) {
  const auto begins = [&](std::string_view start) { return variable.starts_with(start); };
  return std::ranges::any_of(
             std::array{"SQUEUE_", "SBATCH_ARRAY_INX=", "SBATCH_CLUSTERS=", "SLURM_CLUSTERS="},
             begins) ||
         !gpu_option_of(variable).empty();
}

/// sbatch would hand these on, and a new job would take our memory, cores and rank for its own.
bool describes_this_job(std::string_view variable) {
  const auto begins = [&](std::string_view start) { return variable.starts_with(start); };
  const auto of_cluster = {"SLURM_CONF", "SLURM_JWT=", "PMIX_MCA_"};
  return std::ranges::any_of(std::array{"SLURM_", "PMI_", "PMIX_"}, begins) &&
         std::ranges::none_of(of_cluster, begins);
}

}  // namespace

SlurmClient::SlurmClient(const std::string& cluster) {
  if (!cluster.empty()) environment_.push_back("SLURM_CLUSTERS=" + cluster);
  const bool is_in_job = std::getenv("SLURM_JOB_ID") != nullptr;
  for (std::string& variable : environment_variables()) {
    if (is_misleading(variable) || (is_in_job && describes_this_job(variable))) continue;
    environment_.push_back(std::move(variable));
  }
}

std::string SlurmClient::call(std::vector<std::string> words) const {
  const std::string program = words.front();
  const Finished done = run_program(std::move(words), environment_);
  if (done.not_started) {
    throw SlurmFailure(std::format("{} cannot be started: {}", program, done.errors));
  }
  if (done.exit_code != 0) throw SlurmFailure(std::format("{} failed: {}", program, done.errors));
  if (!done.errors.empty()) std::cerr << done.errors << '\n';
  return done.out;
}

void SlurmClient::require_sbatch() {
  const char* path = std::getenv("PATH");
  std::istringstream folders(path ? path : "");
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (::access((Path(folder) / "sbatch").c_str(), X_OK) == 0) return;
  }
  throw SlurmFailure(
      "sbatch is not on PATH\n"
      "  fix: submit on a cluster's login node; here, use --dry-run or `residua run`");
}

std::string SlurmClient::submit(const std::vector<std::string>& options, const Path& script) const {
  std::vector<std::string> words{"sbatch", "--parsable"};
  words.insert(words.end(), options.begin(), options.end());
  words.push_back(script);
  const std::string answer = call(words);
  // A site's wrapper may print lines of its own, or the long form.
  const std::regex id(R"((?:^|\n)(?:Submitted batch job )?(\d+)(?:;.*)?(?:\n|$))");
  if (std::smatch match; std::regex_search(answer, match, id)) return match[1];
  throw SlurmFailure("sbatch gave no job id, but \"" + answer + "\"");
}

std::map<std::string, QueuedJob> SlurmClient::queued(const std::vector<std::string>& names) const {
  const std::regex row(R"(\s*(\S+)\|(\d+)\|(?:(\d+)|N/A)\|(\w+)\s*)");
  std::map<std::string, QueuedJob> jobs;
  for (auto first = names.begin(); first != names.end();) {
    const auto last = first + std::min(names_per_call, names.end() - first);
    std::istringstream lines(call({"squeue", "--noheader", "--all", "--array", "--states=all",
                                   "--format=%j|%F|%K|%T", "--name=" + join({first, last}, ",")}));
    first = last;
    for (std::string line; std::getline(lines, line);) {
      if (line.find('|') == std::string::npos) continue;  // A heading, such as a cluster's name.
      std::smatch field;
      if (!std::regex_match(line, field, row)) {
        throw SlurmFailure("squeue's line \"" + line + "\" is not in the form asked for");
      }
      if (std::ranges::find(final_states, field.str(4)) != final_states.end()) continue;
      QueuedJob& job = jobs[field[1]];
      job.id = field[2];
      if (field[3].matched) job.elements.insert(std::stoul(field[3]));
    }
  }
  return jobs;
}

std::optional<int64_t> SlurmClient::largest_array() const {
  std::string configuration;
  try {
    configuration = call({"scontrol", "show", "config"});
  } catch (const SlurmFailure&) {
    return std::nullopt;
  }
  std::optional<int64_t> largest;
  for (const char* limit : {R"(MaxArraySize\s*=\s*([1-9]\d*))", R"(max_array_tasks=([1-9]\d*))"}) {
    if (std::smatch match; std::regex_search(configuration, match, std::regex(limit))) {
      const int64_t size = std::stoll(match[1]);
      largest = std::min(size, largest.value_or(size));
    }
  }
  return largest;
}

}  // namespace residua
