#include "jobs/slurm/directives.hpp"

#include <boost/algorithm/string.hpp>

#include <algorithm>
#include <array>
#include <cctype>
#include <format>
#include <regex>

namespace residua {
namespace {

/// An option of sbatch that `submit` gives itself, which a directive could only contradict.
struct OwnOption {
  std::string_view name;
  std::string_view letter;
  std::string_view remedy;
};

constexpr auto own_options = std::to_array<OwnOption>({
    {"--array", "-a", "set `array_cap` or `throttle`"},
    {"--cluster", "", "set `cluster`"},
    {"--clusters", "-M", "set `cluster`"},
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

void refuse_own_option(const Settings& settings, const std::string& key, const std::string& word) {
  if (!word.starts_with('-')) return;
  const std::string name = word.substr(0, word.find('='));
  for (const OwnOption& own : own_options) {
    if (name == own.name || name.substr(0, 2) == own.letter) {
      throw settings.error(key, std::format("{} is not for a directive", own.name),
                           std::string(own.remedy));
    }
  }
}

/// A directive's options, each with the words of its value.
std::vector<std::string> options_in(const std::string& directive) {
  std::vector<std::string> options;
  for (const std::string& word : sbatch_words(directive)) {
    if (word.starts_with('-')) {
      options.push_back(word);
    } else if (!word.empty() && !options.empty()) {
      options.back() += " " + word;
    }
  }
  return options;
}

bool is_gpu_option(const std::string& option) {
  static const std::regex form(
      R"(-G.*|--(gpu|gres-flags|\w+-per-gpu).*|--(gres|tres-per-task|tres-bind)[= ].*\b(gpu\w*|mps|shard)\b.*)");
  return std::regex_match(option, form);
}

/// "--gres=tmp:5G" of "--gres=gpu:2,tmp:5G". Nothing is left of any other option for GPUs.
std::string without_gpu_resources(const std::string& option) {
  const std::string list = option_value({option}, "--gres");
  std::vector<std::string> resources;
  boost::split(resources, list, boost::is_any_of(","));
  std::erase_if(resources, [](const std::string& resource) {
    return resource.empty() || is_gpu_option("--gres=" + resource);
  });
  return resources.empty() ? "" : "--gres=" + join(resources, ",");
}

}  // namespace

void require_one_line(const Settings& site, std::string_view key, const std::string& text) {
  if (std::ranges::any_of(text, [](unsigned char c) { return std::iscntrl(c) && c != '\t'; })) {
    throw site.error(key, "holds a line break or another control character", "remove it");
  }
}

std::vector<std::string> read_directives(const Settings& site, const std::string& key) {
  std::vector<std::string> directives = site.texts(key, {});
  for (std::string& directive : directives) {
    require_one_line(site, key, directive);
    directive = std::regex_replace(directive, std::regex(R"(^\s*(#SBATCH\s+)?)"), "");
    if (!directive.starts_with('-')) {
      throw site.error(key, "\"" + directive + "\" is no option of sbatch",
                       "begin it with its dashes, as in \"--qos=long\"");
    }
    for (const std::string& word : sbatch_words(directive)) refuse_own_option(site, key, word);
  }
  return directives;
}

std::vector<std::string> take_gpu_options(std::vector<std::string>& directives) {
  std::vector<std::string> taken;
  for (std::string& directive : directives) {
    std::vector<std::string> options = options_in(directive);
    std::ranges::copy_if(options, std::back_inserter(taken), is_gpu_option);
    if (std::ranges::none_of(options, is_gpu_option)) continue;
    for (std::string& option : options) {
      if (is_gpu_option(option)) option = without_gpu_resources(option);
    }
    std::erase(options, "");
    directive = join(options, " ");
  }
  std::erase(directives, "");
  return taken;
}

std::optional<int64_t> gpus_asked_by(const std::vector<std::string>& directives, int64_t nodes,
                                     int64_t tasks_per_node) {
  static const std::regex resource(
      R"(--(gres|tres-per-task)[= ].*\b(?:gpu|mps|shard)\b(?::[A-Za-z][\w.-]*)?(?:[:=](\d{1,6}))?.*)");
  static const std::regex count(R"((-G|--gpus(?:-per-\w+)?)[= ]?(?:[\w.-]+:)?(\d{1,6}))");
  std::optional<int64_t> asked;
  for (const std::string& directive : directives) {
    for (const std::string& option : options_in(directive)) {
      std::smatch match;
      if (!std::regex_match(option, match, resource) && !std::regex_match(option, match, count))
        continue;
      asked = match[2].matched ? std::stoll(match[2]) : 1;
      if (match.str(1).ends_with("per-task")) *asked *= tasks_per_node;
      if (match[1] == "-G" || match[1] == "--gpus") asked = (*asked + nodes - 1) / nodes;
    }
  }
  return asked;
}

std::string gpu_option_of(const std::string& variable) {
  constexpr std::string_view prefix = "SBATCH_";
  const std::size_t equals = variable.find('=');
  if (!variable.starts_with(prefix) || equals + 1 == variable.size()) return "";
  const std::string name = boost::to_lower_copy(variable.substr(0, equals).substr(prefix.size()));
  const std::string option =
      "--" + boost::replace_all_copy(name, "_", "-") + variable.substr(equals);
  return is_gpu_option(option) ? option : "";
}

std::string option_value(const std::vector<std::string>& directives, const std::string& name) {
  std::string value;
  for (const std::string& directive : directives) {
    for (const std::string& option : options_in(directive)) {
      if (option.starts_with(name + "=") || option.starts_with(name + " ")) {
        value = option.substr(name.size() + 1);
      }
    }
  }
  return value;
}

}  // namespace residua
