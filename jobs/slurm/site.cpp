#include "jobs/slurm/site.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <cstdlib>
#include <format>
#include <iomanip>
#include <regex>
#include <sstream>
#include <string_view>

#include "core/settings.hpp"
#include "jobs/slurm/directives.hpp"
#include "jobs/subprocess.hpp"

namespace residua {
namespace {

constexpr const char* size_form = R"((\d+)(([KMGT])B?)?)";
constexpr const char* size_remedy = R"(write a whole number and its unit, as in "16G" or "1500M")";
constexpr Range count{.min = 1, .max = 1e6};
constexpr Range count_or_none{.min = 0, .max = 1e6};

/// A text, which may be written as a whole number, and is empty or matches `form`.
std::string read_word(const Settings& site, std::string_view key, const char* form = ".*",
                      const std::string& remedy = "") {
  const Value* given = site.raw(key);
  const std::string word = given && given->is<int64_t>() ? describe(*given) : site.text(key, "");
  require_one_line(site, key, word);
  if (!word.empty() && !std::regex_match(word, std::regex(form, std::regex::icase))) {
    throw site.error(key, "found \"" + word + "\"", remedy);
  }
  return word;
}

/// SLURM's M, M:S, H:M:S, D-H, D-H:M and D-H:M:S.
int64_t seconds_in(const std::string& time) {
  const auto colons = std::ranges::count(time, ':');
  const bool has_days = time.find('-') != std::string::npos;
  constexpr std::array<int64_t, 4> units{86400, 3600, 60, 1};
  std::size_t unit = colons == 2 ? 1 : 2;
  if (has_days) unit = 0;
  int64_t seconds = 0;
  std::istringstream fields(time);
  for (int64_t field = 0; fields >> field; fields.ignore()) seconds += field * units.at(unit++);
  return seconds;
}

/// After `time`, whose 0 means no limit.
int64_t read_signal_lead(const Settings& settings, const Site& site) {
  const int64_t limit = site.time_limit();
  const int64_t fallback =
      limit > 0 ? std::clamp<int64_t>(limit / 4, 1, site.signal_lead) : site.signal_lead;
  const int64_t lead = settings.integer("signal_lead", fallback, {.min = 1, .max = 65535});
  if (limit > 0 && lead >= limit) {
    throw settings.error(settings.has("signal_lead") ? "signal_lead" : "time",
                         std::format("a job of {} s cannot stop {} s before its end", limit, lead),
                         "give more `time`, or a shorter `signal_lead`");
  }
  return lead;
}

/// Splits at spaces outside double quotes.
std::vector<std::string> words_in(const std::string& text) {
  std::vector<std::string> words;
  std::istringstream stream(text);
  for (std::string word; stream >> std::quoted(word);) words.push_back(word);
  return words;
}

/// After the counts of nodes, tasks and CPUs.
std::vector<std::string> read_launcher(const Settings& settings, const Site& site) {
  using Launcher = std::vector<std::string>;
  Launcher words = settings.texts("launcher", {site.ranks() > 1 ? "mpirun" : "none"});
  if (words.size() == 1) words = words_in(words.front());
  for (const char* known : {"mpirun", "srun", "none"}) {
    if (words.size() == 1 && boost::iequals(words.front(), known)) words = {known};
  }
  if (words == Launcher{"mpirun"}) {
    // Another library's mpirun cannot start our ranks.
    return {program_beside_mpi("mpirun"), "--bind-to", "none", "-n", std::to_string(site.ranks())};
  }
  if (words == Launcher{"srun"} || words == Launcher{"srun", "--mpi=pmix"}) {
    // srun does not inherit the CPUs. A rank's exit code must not be replaced by that of a kill,
    // nor may the survivors of a crash wait for ever.
    return {"srun", "--mpi=pmix", std::format("--cpus-per-task={}", site.cpus_per_task),
            "--kill-on-bad-exit=0", "--wait=30"};
  }
  if (!words.empty() && words != Launcher{"none"}) return words;
  if (site.ranks() > 1) {
    throw settings.error("launcher", std::format("{} ranks need a launcher", site.ranks()),
                         "write mpirun or srun, or ask for one task on one node");
  }
  return {};
}

/// SLURM's sizes, which are in units of 1024, and by default in megabytes. 0 for any other text.
double bytes_in(const std::string& size) {
  std::smatch match;
  if (!std::regex_match(size, match, std::regex(size_form, std::regex::icase))) return 0;
  const char unit = match[3].matched ? static_cast<char>(std::toupper(match.str(3)[0])) : 'M';
  return std::stod(match[1]) * std::pow(1024, 1 + std::string_view("KMGT").find(unit));
}

/// The site's, or else that which SLURM's commands would take from the environment.
std::string read_cluster(const Settings& settings) {
  std::string cluster = read_word(settings, "cluster");
  const char* source = nullptr;
  for (const char* name : {"SBATCH_CLUSTERS", "SLURM_CLUSTERS"}) {
    if (const char* value = std::getenv(name); value && cluster.empty()) {
      cluster = value;
      source = name;
    }
  }
  if (cluster.find(',') == std::string::npos && !boost::iequals(cluster, "all")) return cluster;
  const std::string cause = std::format(
      "`{}` lets each job go to another cluster, where the job numbers that it waits for mean "
      "other "
      "jobs",
      cluster);
  const std::string remedy = "name one cluster, as `cluster` or with --cluster";
  if (!source) throw settings.error("cluster", cause, remedy);
  throw InputError({.place = source, .cause = cause, .remedy = remedy});
}

/// After `gpus` and `directives`.
void read_gpu_requests(const Settings& settings, Site& site) {
  std::vector<std::string> requests = take_gpu_options(site.directives);
  for (const std::string& variable : environment_variables()) {
    const std::string option = gpu_option_of(variable);
    if (option.empty()) continue;
    require_one_line(settings, "directives", option);
    requests.push_back(option);
  }
  site.gpu_directives = read_directives(settings, "gpu_directives");
  std::ranges::copy(requests, std::back_inserter(site.gpu_directives));
  site.uses_gpus = site.gpus_per_node() > 0;
  if (!site.uses_gpus) site.gpus.clear();
}

std::vector<std::string> read_modules(const Settings& settings) {
  std::vector<std::string> modules;
  for (const std::string& entry : settings.texts("modules", {})) {
    for (std::string& name : words_in(entry)) modules.push_back(std::move(name));
  }
  return modules;
}

}  // namespace

int64_t Site::time_limit() const { return seconds_in(time); }

double Site::memory_limit() const {
  std::vector<std::string> all = directives;
  std::ranges::copy(gpu_directives, std::back_inserter(all));
  const auto given = [&](const char* option, int64_t times) {
    return bytes_in(option_value(all, option)) * static_cast<double>(times);
  };
  if (const double bytes = given("--mem-per-gpu", gpus_per_node().value_or(1)); bytes > 0)
    return bytes;
  if (!memory.empty()) return bytes_in(memory);
  return std::max(given("--mem", 1), given("--mem-per-cpu", tasks_per_node * cpus_per_task));
}

std::optional<int64_t> Site::gpus_per_node() const {
  return gpus_asked_by(gpus.empty() ? gpu_directives : std::vector{"--gpus-per-node=" + gpus},
                       nodes, tasks_per_node);
}

Site Site::without_gpus() const {
  Site site = *this;
  if (uses_gpus && !analysis_partition.empty()) site.partition = analysis_partition;
  if (!cpu_partition.empty()) site.partition = cpu_partition;
  site.uses_gpus = false;
  site.gpus.clear();
  site.gpu_directives.clear();
  return site;
}

Site read_site(Value table, int64_t threads) {
  for (const auto& [key, name] :
       {std::pair("time", "SBATCH_TIMELIMIT"), std::pair("memory", "SBATCH_MEM_PER_NODE")}) {
    const char* value = std::getenv(name);
    if (value && !table.find(key)) table[key] = Value(value).written_at({.file = name});
  }
  const Settings settings(table);
  Site site;
  site.cluster = read_cluster(settings);
  site.account = read_word(settings, "account");
  site.partition = read_word(settings, "partition");
  site.cpu_partition = read_word(settings, "cpu_partition");
  site.analysis_partition = read_word(settings, "analysis_partition");
  site.time = read_word(settings, "time", R"((\d{1,6}-)?\d{1,6}(:\d{1,6}){0,2})",
                        R"(write minutes, "HH:MM:SS" or "DAYS-HH:MM:SS")");
  site.memory = read_word(settings, "memory", size_form, size_remedy);
  site.gpu_memory = bytes_in(read_word(settings, "gpu_memory", size_form, size_remedy));
  site.gpus = read_word(settings, "gpus", R"(([\w.-]+:)?\d+)",
                        R"(write the number on each node, as in 2 or "a100:2")");
  site.nodes = settings.integer("nodes", site.nodes, count);
  site.tasks_per_node = settings.integer("tasks_per_node", site.tasks_per_node, count);
  site.cpus_per_task = settings.integer("cpus_per_task", threads, {.min = 1, .max = 1024});
  site.threads = site.cpus_per_task;
  site.launcher = read_launcher(settings, site);
  site.modules = read_modules(settings);
  site.setup = settings.texts("setup", {});
  site.directives = read_directives(settings, "directives");
  read_gpu_requests(settings, site);
  site.core_speed = settings.number("core_speed", site.core_speed, positive);
  site.gpu_speed = settings.number("gpu_speed", site.gpu_speed, positive);
  site.array_cap = settings.integer("array_cap", site.array_cap, count);
  site.throttle = settings.integer("throttle", site.throttle, count_or_none);
  site.signal_lead = read_signal_lead(settings, site);
  site.max_requeues = settings.integer("max_requeues", site.max_requeues, count_or_none);
  site.max_restarts = settings.integer("max_restarts", site.max_restarts, count_or_none);
  settings.refuse_unread();
  return site;
}

}  // namespace residua
