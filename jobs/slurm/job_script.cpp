#include "jobs/slurm/job_script.hpp"

#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <cctype>
#include <format>
#include <iomanip>
#include <sstream>
#include <string_view>

#include "core/error.hpp"
#include "jobs/shipped.hpp"
#include "jobs/slurm/directives.hpp"

namespace residua {
namespace {

using Words = std::vector<std::string>;

bool is_plain(const std::string& text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char c) {
    return std::isalnum(c) ||
           std::string_view("%+,-./:=@_").find(static_cast<char>(c)) != std::string_view::npos;
  });
}

bool is_control(unsigned char c) { return std::iscntrl(c) != 0; }

std::string shell_words(Words words) {
  for (std::string& word : words) word = shell_word(word);
  return join(words, " ");
}

/// sbatch reads quotes and backslashes in a directive, but has no way to write a line break.
std::string directive(const std::string& option) {
  if (std::ranges::any_of(option, is_control)) return "";
  if (is_plain(option)) return "#SBATCH " + option + "\n";
  const std::size_t value = option.find('=') + 1;
  std::ostringstream line;
  line << "#SBATCH " << option.substr(0, value) << std::quoted(option.substr(value)) << '\n';
  return line.str();
}

/// In the name of a log, SLURM replaces %a and the like, unless it finds a backslash.
std::string log_pattern(const SubmissionRecord& record, const JobRecord& job) {
  const std::string folder = record.folder();
  if (folder.find('\\') != std::string::npos) {
    throw InputError({.file = record.folder().parent_path().parent_path(),
                      .cause = "SLURM cannot write logs under a path with a backslash",
                      .remedy = "give --out another folder"});
  }
  return std::format("{}/{}{}.log", boost::replace_all_copy(folder, "%", "%%"), job.stem,
                     job.shards > 0 ? "-%a" : "");
}

/// The analysis is one process, with no GPU.
Site for_analysis(const Site& whole) {
  Site site = whole.without_gpus();
  if (!site.analysis_partition.empty()) site.partition = site.analysis_partition;
  site.nodes = site.tasks_per_node = site.cpus_per_task = 1;
  return site;
}

Words options_of(const SubmissionRecord& record, const JobRecord& job, const Site& site) {
  Words options;
  const auto add = [&](const char* name, const std::string& value) {
    if (!value.empty()) options.push_back(std::format("--{}={}", name, value));
  };
  add("job-name", job.name);
  add("clusters", site.cluster);
  add("account", site.account);
  add("partition", site.partition);
  add("time", site.time);
  add("nodes", std::to_string(site.nodes));
  add("ntasks-per-node", std::to_string(site.tasks_per_node));
  add("cpus-per-task", std::to_string(site.cpus_per_task));
  add("gres", site.gpus.empty() ? "" : "gpu:" + site.gpus);
  // sbatch takes only one way to ask for memory.
  if (option_value(site.gpu_directives, "--mem-per-gpu").empty()) add("mem", site.memory);
  if (job.shards > 0) {
    add("array", std::format("0-{}{}", job.shards - 1,
                             site.throttle > 0 ? std::format("%{}", site.throttle) : ""));
    add("signal", std::format("B:USR1@{}", site.signal_lead));
  }
  add("output", log_pattern(record, job));
  add("open-mode", "append");
  options.emplace_back("--requeue");
  return options;
}

std::string preparation(const Site& site) {
  std::string text;
  if (!site.modules.empty()) {
    text += "type module >/dev/null 2>&1 || source /etc/profile\n";
    text += std::format("module load {} || exit 2\n", shell_words(site.modules));
  }
  for (const std::string& line : site.setup) text += line + "\n";
  return text + std::format("cd {} || exit 2\n", shell_word(std::filesystem::current_path()));
}

std::string stage_body(const SubmissionRecord& record, const JobRecord& job, const Site& site,
                       const Words& run_words) {
  Words program = site.launcher;
  program.insert(program.end(), {program_path(), "run"});
  return std::format(
      "source {} || exit 2\nmax_requeues={} max_restarts={}\n{}"
      "supervise {} \\\n  {} \\\n  --only {}\"$SLURM_ARRAY_TASK_ID\".tasks\n",
      shell_word(shipped_folder("slurm") / "supervise.sh"), site.max_requeues, site.max_restarts,
      preparation(site), shell_words(program), shell_words(run_words),
      shell_word(record.folder() / (job.stem + "-")));
}

std::string analysis_body(const SubmissionRecord& record, const Site& site) {
  const Path root = record.folder().parent_path().parent_path();
  return preparation(site) + shell_words({"exec", program_path(), "analyze", root}) + "\n";
}

}  // namespace

JobScript script_of(const SubmissionRecord& record, const JobRecord& job, const Site& given,
                    const Words& run_words) {
  const bool is_stage = job.shards > 0;
  const Site site = is_stage ? given : for_analysis(given);
  JobScript script{.options = options_of(record, job, site), .text = "#!/bin/bash\n"};
  for (const std::string& option : script.options) script.text += directive(option);
  for (const Words& lines : {site.directives, site.gpu_directives}) {
    for (const std::string& line : lines) script.text += "#SBATCH " + line + "\n";
  }
  script.text +=
      "\n" + (is_stage ? stage_body(record, job, site, run_words) : analysis_body(record, site));
  return script;
}

std::string shell_word(const std::string& text) {
  if (is_plain(text)) return text;
  std::string word = "'";
  for (const unsigned char c : text) {
    if (c == '\'') {
      word += R"('\'')";
    } else if (is_control(c)) {
      word += std::format(R"('$'\x{:02x}'')", c);
    } else {
      word += static_cast<char>(c);
    }
  }
  return word + "'";
}

}  // namespace residua
