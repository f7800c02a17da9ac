#include "jobs/slurm/site.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <array>
#include <cctype>
#include <format>
#include <iomanip>
#include <regex>
#include <sstream>
#include <string_view>

#include "core/settings.hpp"
#include "jobs/subprocess.hpp"

namespace residua {
namespace {

constexpr Range count{.min = 1, .max = 1e6};
constexpr Range count_or_none{.min = 0, .max = 1e6};

/// An option of sbatch that `submit` gives itself, which a directive could only contradict.
struct OwnOption {
  std::string_view name;
  std::string_view letter;
  std::string_view remedy;
};

constexpr auto own_options = std::to_array<OwnOption>({
    {"--array", "-a", "set `array_cap` or `throttle`"},
    {"--clusters", "-M", "export SLURM_CLUSTERS, which squeue follows too"},
    {"--cpus-per-task", "-c", "set `cpus_per_task`"},
    {"--dependency", "-d", "remove it: the stages depend on each other"},
    {"--job-name", "-J", "remove it: queued jobs are recognised by their names"},
    {"--no-requeue", "", "set `max_requeues` to 0"},
    {"--nodes", "-N", "set `nodes`"},
    {"--ntasks", "-n", "set `nodes` and `tasks_per_node`"},
    {"--ntasks-per-node", "", "set `tasks_per_node`"},
    {"--output", "-o", "remove it: logs go to the study's folder"},
    {"--signal", "", "set `signal_lead`"},
    {"--time", "-t", "set `time`"},
    {"--wrap", "", "use `setup` or `launcher`"},
});

void require_one_line(const Settings& site, std::string_view key, const std::string& text) {
  if (std::ranges::any_of(text, [](unsigned char c) { return std::iscntrl(c) && c != '\t'; })) {
    throw site.error(key, "holds a line break or another control character", "remove it");
  }
}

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

/// Splits a directive where sbatch does: at blanks that are neither quoted nor escaped, and up to a
/// comment. The words keep their quotes, so a quoted value never looks like an option.
std::vector<std::string> sbatch_words(const std::string& directive) {
  std::vector<std::string> words(1);
  char quote = '\0';
  bool is_escaped = false;
  for (const char c : directive) {
    const bool is_bare = quote == '\0' && !is_escaped;
    if (is_bare && c == '#') break;
    if (is_bare && (c == ' ' || c == '\t')) {
      words.emplace_back();
      continue;
    }
    words.back() += c;
    if (is_bare && (c == '"' || c == '\'')) {
      quote = c;
    } else if (!is_escaped && c == quote) {
      quote = '\0';
    }
    is_escaped = !is_escaped && c == '\\';
  }
  return words;
}

void refuse_own_option(const Settings& settings, const std::string& word) {
  if (!word.starts_with('-')) return;
  const std::string name = word.substr(0, word.find('='));
  for (const OwnOption& own : own_options) {
    if (name == own.name || name.substr(0, 2) == own.letter) {
      throw settings.error("directives", std::format("{} is not for a directive", own.name),
                           std::string(own.remedy));
    }
  }
}

std::vector<std::string> read_directives(const Settings& settings) {
  std::vector<std::string> directives = settings.texts("directives", {});
  for (std::string& directive : directives) {
    require_one_line(settings, "directives", directive);
    directive = std::regex_replace(directive, std::regex(R"(^\s*(#SBATCH\s+)?)"), "");
    if (!directive.starts_with('-')) {
      throw settings.error("directives", "\"" + directive + "\" is no option of sbatch",
                           "begin it with its dashes, as in \"--qos=long\"");
    }
    for (const std::string& word : sbatch_words(directive)) refuse_own_option(settings, word);
  }
  return directives;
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

Site read_site(const Value& table, int64_t threads) {
  const Settings settings(table);
  Site site;
  site.account = read_word(settings, "account");
  site.partition = read_word(settings, "partition");
  site.analysis_partition = read_word(settings, "analysis_partition");
  site.time = read_word(settings, "time", R"((\d{1,6}-)?\d{1,6}(:\d{1,6}){0,2})",
                        R"(write minutes, "HH:MM:SS" or "DAYS-HH:MM:SS")");
  site.memory = read_word(settings, "memory", R"(\d+([KMGT]B?)?)",
                          R"(write a whole number and its unit, as in "16G" or "1500M")");
  site.gpus = read_word(settings, "gpus", R"(([\w.-]+:)?\d+)",
                        R"(write the number on each node, as in 2 or "a100:2")");
  if (site.gpus == "0") site.gpus.clear();
  site.nodes = settings.integer("nodes", site.nodes, count);
  site.tasks_per_node = settings.integer("tasks_per_node", site.tasks_per_node, count);
  site.cpus_per_task = settings.integer("cpus_per_task", threads, {.min = 1, .max = 1024});
  site.launcher = read_launcher(settings, site);
  site.modules = read_modules(settings);
  site.setup = settings.texts("setup", {});
  site.directives = read_directives(settings);
  site.array_cap = settings.integer("array_cap", site.array_cap, count);
  site.throttle = settings.integer("throttle", site.throttle, count_or_none);
  site.signal_lead = read_signal_lead(settings, site);
  site.max_requeues = settings.integer("max_requeues", site.max_requeues, count_or_none);
  site.max_restarts = settings.integer("max_restarts", site.max_restarts, count_or_none);
  settings.refuse_unread();
  return site;
}

}  // namespace residua
