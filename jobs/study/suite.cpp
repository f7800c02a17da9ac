#include "jobs/study/suite.hpp"

#include <algorithm>
#include <iterator>
#include <map>

#include "core/settings.hpp"
#include "core/unknown_names.hpp"
#include "jobs/study/leaves.hpp"

namespace residua {
namespace {

std::vector<StudyFile> read_parts(const Settings& suite, const std::string& scale) {
  if (suite.texts("studies", {}).empty()) {
    throw suite.error("studies", "names no study", R"(write studies = ["a.toml", "b.toml"])");
  }
  std::vector<StudyFile> parts;
  for (const Value& name : as_list(*suite.raw("studies"))) {
    StudyFile part = read_study(name, scale, Value::Table{});
    if (part.kind == "suite") {
      throw suite.error("studies", "`" + part.name + "` is a suite itself",
                        "list its studies instead");
    }
    if (std::ranges::find(parts, part.name, &StudyFile::name) != parts.end()) {
      throw suite.error("studies", "two studies are called `" + part.name + "`",
                        "list each once, and give their files different names");
    }
    parts.push_back(std::move(part));
  }
  return parts;
}

/// The table under a part's name, or null.
Value table_for(const StudyFile& part, const Settings& settings) {
  const Value* table = settings.raw(part.name);
  if (table && !table->is<Value::Table>()) {
    throw settings.error(part.name, "is a study of this suite, not a setting",
                         "name one of its settings, as in " + part.name + ".seeds");
  }
  return table ? *table : Value();
}

/// Lays `flags` over the part's overrides, in order, but leaves out those whose keys it does not
/// know. Returns the errors that those gave, by flag.
///
/// Only the code that reads a key knows it, so this plans the part to find out.
std::map<std::string, Fault> apply_known_flags(Value::Table flags, StudyFile& part) {
  const Value from_file = part.overrides;
  std::map<std::string, Fault> unknown;
  while (true) {
    part.overrides = from_file;
    for (const auto& [key, value] : flags) part.overrides.set(key, value);
    try {
      if (Plan trial; !flags.empty()) plan_study(part, trial);
      return unknown;
    } catch (const UnknownKey& error) {
      const Fault& fault = error.fault();
      const auto is_its_flag = [&](const auto& flag) {
        return flag.second.origin().file == fault.file;
      };
      if (std::erase_if(flags, is_its_flag) == 0) throw;
      unknown.emplace(fault.file, fault);
    }
  }
}

/// Returns how many it moved.
template <class Predicate>
std::size_t move_if(Value::Table& from, Value::Table& to, Predicate is_chosen) {
  std::ranges::copy_if(from, std::back_inserter(to), is_chosen);
  return std::erase_if(from, is_chosen);
}

/// The flags for all parts, and after them the part's own, which lose its name.
Value::Table flags_for(const StudyFile& part, const Value::Table& shared, const Value::Table& own) {
  Value::Table flags = shared;
  const std::string prefix = part.name + ".";
  for (const auto& [key, value] : own) {
    if (key.starts_with(prefix)) flags.emplace_back(key.substr(prefix.size()), value);
  }
  return flags;
}

/// Gives every part its flags. One that begins with a part's name, but is unknown to that part, is
/// for all: train.steps keeps its meaning in a suite that has a train.toml.
std::vector<StudyFile> with_flags(const std::vector<StudyFile>& bare, Value::Table shared,
                                  Value::Table own) {
  std::map<std::string, Fault> first_errors;
  while (true) {
    std::vector<StudyFile> parts = bare;
    std::map<std::string, std::size_t> refusals;
    for (StudyFile& part : parts) {
      for (const auto& [flag, fault] : apply_known_flags(flags_for(part, shared, own), part)) {
        first_errors.emplace(flag, fault);
        ++refusals[flag];
      }
    }
    const auto is_refused = [&](const auto& flag) {
      return refusals.contains(flag.second.origin().file);
    };
    if (move_if(own, shared, is_refused) > 0) continue;
    for (const auto& [flag, count] : refusals) {
      if (count == parts.size()) throw InputError(first_errors.at(flag));
    }
    return parts;
  }
}

}  // namespace

std::vector<StudyFile> parts_of(const StudyFile& suite) {
  Value shared = suite.overrides;
  Value given = suite.settings;
  if (const Value* studies = shared.find("studies")) given["studies"] = *studies;
  shared.erase("studies");

  const Settings file(given);
  std::vector<StudyFile> parts = read_parts(file, suite.scale);
  Value::Table flags = leaves_of(shared);
  Value::Table own;
  for (StudyFile& part : parts) {
    part.overrides.merge(table_for(part, file));
    move_if(flags, own, [&](const auto& flag) { return flag.first.starts_with(part.name + "."); });
  }
  file.refuse_unread();
  return with_flags(parts, std::move(flags), std::move(own));
}

}  // namespace residua
