// The part of a StudyFolder that keeps what was planned.
#include <algorithm>
#include <chrono>
#include <format>
#include <unordered_set>

#include "core/error.hpp"
#include "io/json.hpp"
#include "io/output_folder.hpp"
#include "io/result_file.hpp"
#include "study/folder.hpp"

namespace residua {
namespace {

namespace fs = std::filesystem;

constexpr int record_format_version = 1;

/// A record, and when it was written, in microseconds since 1970.
struct DatedRecord {
  int64_t planned_at;
  StudyRecord study;
};

Value encode(const StudyRecord& study) {
  Value::Array tasks;
  for (const auto& [id, label] : study.tasks) {
    Value& task = tasks.emplace_back(Value::Table{{"id", id}, {"label", label}});
    if (const auto work = study.work.find(id); work != study.work.end()) {
      task["cost"] = work->second.cost;
      task["needs"] = Value::array_of(work->second.needs);
    }
  }
  Value::Array observations;
  for (const auto& [cell, results] : study.observations) {
    const Value::Table by_role(results.begin(), results.end());
    observations.emplace_back(Value::Table{{"cell", cell}, {"results", by_role}});
  }
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return Value::Table{{"format_version", record_format_version},
                      {"code_version", code_version()},
                      {"planned_at", int64_t{now / std::chrono::microseconds(1)}},
                      {"name", study.name},
                      {"kind", study.kind},
                      {"scale", study.scale},
                      {"summary", study.summary},
                      {"design", study.design},
                      {"report", study.report},
                      {"tasks", std::move(tasks)},
                      {"observations", std::move(observations)}};
}

DatedRecord decode(const Value& json) {
  const auto text = [](const Value& table, const char* key) {
    return table.at(key).as<std::string>();
  };
  StudyRecord study{.name = text(json, "name"),
                    .kind = text(json, "kind"),
                    .scale = text(json, "scale"),
                    .summary = text(json, "summary"),
                    .report = json.at("report")};
  if (json.find("design")) study.design = text(json, "design");
  for (const Value& task : json.at("tasks").as<Value::Array>()) {
    study.tasks.push_back({.id = text(task, "id"), .label = text(task, "label")});
    if (!task.find("needs")) continue;
    StudyRecord::Effort& work = study.work[study.tasks.back().id];
    if (task.at("cost").is_number()) work.cost = task.at("cost").number();
    for (const Value& need : task.at("needs").as<Value::Array>()) {
      work.needs.push_back(need.as<std::string>());
    }
  }
  for (const Value& entry : json.at("observations").as<Value::Array>()) {
    auto& observation = study.observations.emplace_back();
    observation.cell = entry.at("cell").as<Value::Table>();
    for (const auto& [role, id] : entry.at("results").as<Value::Table>()) {
      observation.results.emplace_back(role, id.as<std::string>());
    }
  }
  return {.planned_at = json.at("planned_at").as<int64_t>(), .study = std::move(study)};
}

DatedRecord read_record(const Path& path) {
  const auto refuse = [&](const std::string& cause, const std::string& remedy) {
    return InputError({.file = path, .cause = cause, .remedy = remedy});
  };
  const std::string text = read_text(path);
  try {
    const Value json = parse_json(text, path);
    if (json.at("format_version").number() <= record_format_version) return decode(json);
  } catch (const std::exception&) {
    throw refuse("is damaged, or is not the record of a study",
                 "remove it, and run the study again: its finished tasks are kept");
  }
  throw refuse("is from a newer residua", "upgrade residua");
}

}  // namespace

std::string variant_of(const StudyRecord& study) {
  std::vector<std::string> ids;
  ids.reserve(study.tasks.size());
  for (const auto& task : study.tasks) ids.push_back(task.id);
  std::ranges::sort(ids);
  return Digest().add(study.name).add(join(ids)).hex().substr(0, 8);
}

Path StudyFolder::record(const StudyRecord& study) const {
  return root_ / "studies" /
         std::format("{}-{}-{}.json", file_stem(study.name), study.scale, variant_of(study));
}

void StudyFolder::store(const StudyRecord& study) const {
  require_output_folder(root_);
  require_writable(result("any"));
  write_text(record(study), to_json(encode(study)) + "\n");
}

bool StudyFolder::is_superseded(const StudyRecord& earlier, const StudyRecord& later) const {
  if (earlier.name != later.name || earlier.scale != later.scale) return false;
  std::unordered_set<std::string> covered;
  for (const auto& task : later.tasks) covered.insert(task.id);
  for (const auto& observation : earlier.observations) {
    for (const auto& [role, id] : observation.results) {
      if (!covered.contains(id) && status(id).state != TaskState::pending) return false;
    }
  }
  return true;
}

std::vector<StudyRecord> StudyFolder::studies() const {
  std::vector<DatedRecord> records;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(root_ / "studies", absent)) {
    // Hidden files are other programs', such as the ._NAME that macOS adds to a copy.
    const bool is_hidden = entry.path().filename().string().starts_with('.');
    if (entry.path().extension() == ".json" && !is_hidden) {
      records.push_back(read_record(entry.path()));
    }
  }
  if (records.empty()) {
    throw InputError({.file = root_,
                      .cause = fs::is_directory(root_, absent) ? "holds no study" : "is no folder",
                      .remedy = "name the folder that was given to `residua run STUDY --out`"});
  }
  std::ranges::sort(records, {}, &DatedRecord::planned_at);

  std::vector<StudyRecord> current;
  for (auto record = records.begin(); record != records.end(); ++record) {
    const auto supersedes = [&](const DatedRecord& later) {
      return is_superseded(record->study, later.study);
    };
    if (std::none_of(record + 1, records.end(), supersedes)) {
      current.push_back(std::move(record->study));
    }
  }
  return current;
}

}  // namespace residua
