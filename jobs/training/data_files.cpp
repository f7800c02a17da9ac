#include "jobs/training/data_files.hpp"

#include <algorithm>

#include "io/bytes.hpp"
#include "io/digest.hpp"
#include "io/toml.hpp"
#include "jobs/reference/reference_file.hpp"
#include "jobs/reference/solution_points.hpp"

namespace residua {
namespace {

Value::Array entries_of(const Value& settings) {
  const Value* data = settings.find("data");
  return data ? data->as<Value::Array>() : Value::Array{};
}

ObservedColumns observed_in_table(const Path& path, const Problem& problem,
                                  const IsObservable& is_observable) {
  ColumnRequest request = columns_of(problem);
  request.allows_gaps = true;
  request.accepts = is_observable;
  const ColumnTable table = read_csv(path, request);
  return {.names = {table.names.begin() + std::ssize(problem.axes), table.names.end()},
          .rows = table.rows,
          .unused = table.unused,
          .notes = table.notes};
}

ObservedColumns observed_in_hdf5(const Hdf5Reader& file, const Problem& problem,
                                 const IsObservable& is_observable) {
  const std::vector<std::string> axes = names_of(problem.axes);
  const std::string group = dataset_of_field(file, "");
  ObservedColumns columns;
  for (const std::string& name : file.members(group)) {
    if (is_observable(name)) {
      columns.names.push_back(name);
    } else if (std::ranges::count(axes, name) == 0 && file.has_dataset(group + name)) {
      columns.unused.push_back(name);
    }
  }
  const GridSolution locations = read_locations(file, axes, columns.names);
  std::vector<Tensor> parts = {points_of(locations)};
  for (const std::string& name : columns.names) {
    parts.push_back(read_values(file, group + name, locations, Gaps::allowed).reshape({-1, 1}));
  }
  columns.rows = at::cat(parts, 1);
  columns.notes = locations.notes;
  return columns;
}

}  // namespace

ObservedColumns read_data_file(const Settings& entry, const Problem& problem,
                               const IsObservable& is_observable) {
  const Path path = path_in(*entry.raw("file"));
  if (std::error_code absent; !exists(path, absent)) {
    throw entry.error("file", "there is no file " + path.string(),
                      "check the path, which is relative to the file that holds it");
  }
  ObservedColumns columns = is_table(path)
                                ? observed_in_table(path, problem, is_observable)
                                : observed_in_hdf5(Hdf5Reader(path), problem, is_observable);
  std::ranges::transform(columns.unused, columns.unused.begin(), printable);
  const std::string found = checksum(path);
  if (entry.text("sha256", found) != found) {
    throw entry.error("sha256", path.string() + " has the checksum " + found,
                      "restore the file, or remove this key");
  }
  return columns;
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
