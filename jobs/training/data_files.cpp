#include "jobs/training/data_files.hpp"

#include "io/csv.hpp"
#include "io/digest.hpp"
#include "io/toml.hpp"

namespace residua {
namespace {

Value::Array entries_of(const Value& settings) {
  const Value* data = settings.find("data");
  return data ? data->as<Value::Array>() : Value::Array{};
}

}  // namespace

Tensor read_data_file(const Settings& entry, const Problem& problem) {
  const Path path = path_in(*entry.raw("file"));
  if (std::error_code absent; !exists(path, absent)) {
    throw entry.error("file", "there is no file " + path.string(),
                      "check the path, which is relative to the file that holds it");
  }
  Tensor rows = read_csv_columns(path, names_of(problem.axes), problem.fields);
  const std::string found = checksum(path);
  if (entry.text("sha256", found) != found) {
    throw entry.error("sha256", path.string() + " has the checksum " + found,
                      "restore the file, or remove this key");
  }
  return rows;
}

std::vector<Path> data_paths(const Settings& root) {
  std::vector<Path> paths;
  for (const Settings& entry : root.tables("data")) paths.push_back(path_in(*entry.raw("file")));
  return paths;
}

std::vector<std::string> data_checksums(const Value& settings) {
  std::vector<std::string> checksums;
  for (const Value& entry : entries_of(settings)) {
    checksums.push_back(entry.at("sha256").as<std::string>());
  }
  return checksums;
}

Value without_data_paths(Value settings) {
  Value::Array entries = entries_of(settings);
  for (Value& entry : entries) entry.erase("file");
  if (!entries.empty()) settings["data"] = std::move(entries);
  return settings;
}

}  // namespace residua
