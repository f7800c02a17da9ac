#include "jobs/study/suite.hpp"

#include <algorithm>
#include <map>

#include "core/settings.hpp"
#include "jobs/study/leaves.hpp"

namespace residua {
namespace {

std::vector<StudyFile> read_parts(const Settings& suite, const std::string& scale) {
  if (suite.texts("studies", {}).empty()) {
    throw suite.error("studies", "names no study", R"(write studies = ["a.toml", "b.toml"])");
  }
  const Value& listed = *suite.raw("studies");
  const Value::Array names =
      listed.is<Value::Array>() ? listed.as<Value::Array>() : Value::Array(1, listed);
  std::vector<StudyFile> parts;
  for (const Value& name : names) {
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

/// Lays `flags` over the part's overrides and `own` over those, but leaves out the flags whose keys
/// it does not know. Returns its complaints about them, by flag.
///
/// Only the code that reads a key knows it, so the part is planned on trial.
std::map<std::string, Fault> offer(Value::Table flags, const Value& own, StudyFile& part) {
  const Value from_file = part.overrides;
  std::map<std::string, Fault> complaints;
  while (true) {
    part.overrides = from_file;
    for (const auto& [key, value] : flags) part.overrides.set(key, value);
    part.overrides.merge(own);
    try {
      if (Plan trial; !flags.empty()) plan_study(part, trial);
      return complaints;
    } catch (const InputError& error) {
      const Fault& fault = error.fault();
      const auto is_blamed = [&](const auto& flag) {
        return flag.second.origin().file == fault.file;
      };
      if (fault.cause != "unknown key" || std::erase_if(flags, is_blamed) == 0) throw;
      complaints.emplace(fault.file, fault);
    }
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
  const Settings flags(shared);
  std::vector<Value> own_flags;
  for (StudyFile& part : parts) {
    part.overrides.merge(table_for(part, file));
    own_flags.push_back(table_for(part, flags));
    shared.erase(part.name);
  }
  file.refuse_unread();

  std::map<std::string, std::vector<Fault>> complaints;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    for (const auto& [flag, fault] : offer(leaves_of(shared), own_flags[i], parts[i])) {
      complaints[flag].push_back(fault);
    }
  }
  for (const auto& [flag, faults] : complaints) {
    if (faults.size() == parts.size()) throw InputError(faults.front());
  }
  return parts;
}

}  // namespace residua
