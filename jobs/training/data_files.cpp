#include "jobs/training/data_files.hpp"

#include <algorithm>
#include <format>

#include "io/attachments.hpp"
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

ObservedColumns observed_in_memory(const Settings& entry, const std::vector<NamedTensor>& table,
                                   const Problem& problem, const IsObservable& is_observable) {
  const auto refuse = [&](const std::string& cause, const std::string& remedy) {
    return entry.error("file", std::format("the table `{}` {}", entry.text("file", ""), cause),
                       remedy);
  };
  std::vector<Tensor> parts;
  const auto take = [&](const NamedTensor& column, Gaps gaps) {
    const Tensor values = column.values.detach().to(at::kCPU, at::kDouble);
    if (values.dim() != 1 || (!parts.empty() && values.sizes() != parts.front().sizes())) {
      throw refuse(std::format("has `{}` of shape {}", column.name, describe(values.sizes())),
                   "give every column as a vector, all of one length");
    }
    if ((gaps == Gaps::allowed ? values.isinf() : ~values.isfinite()).any().item<bool>()) {
      throw refuse(std::format("has a value of `{}` that is not finite", column.name),
                   "remove that row; only an observation may be NaN, for a gap");
    }
    parts.push_back(values);
  };
  const std::vector<std::string> axes = names_of(problem.axes);
  for (const std::string& axis : axes) {
    const auto column = std::ranges::find(table, axis, &NamedTensor::name);
    if (column == table.end()) {
      throw refuse("has no column `" + axis + "`", "give one for each of " + join(axes));
    }
    take(*column, Gaps::refused);
  }
  ObservedColumns columns;
  for (const NamedTensor& column : table) {
    if (is_observable(column.name)) {
      columns.names.push_back(column.name);
      take(column, Gaps::allowed);
    } else if (std::ranges::count(axes, column.name) == 0) {
      columns.unused.push_back(column.name);
    }
  }
  columns.rows = at::stack(parts, 1);
  return columns;
}

ObservedColumns observed_in_file(const Settings& entry, const Path& path, const Problem& problem,
                                 const IsObservable& is_observable) {
  if (std::error_code absent; !exists(path, absent)) {
    throw entry.error("file", "there is no file " + path.string(),
                      "check the path, which is relative to the file that holds it");
  }
  return is_table(path) ? observed_in_table(path, problem, is_observable)
                        : observed_in_hdf5(Hdf5Reader(path), problem, is_observable);
}

}  // namespace

ObservationReader data_reader(const DataTables& tables) {
  return [&tables](const Settings& entry, const Problem& problem, const IsObservable& observable) {
    const auto table = tables.find(entry.text("file", ""));
    const bool is_file = table == tables.end();
    const Path path = is_file ? path_in(*entry.raw("file")) : Path(table->first);
    ObservedColumns columns = is_file
                                  ? observed_in_file(entry, path, problem, observable)
                                  : observed_in_memory(entry, table->second, problem, observable);
    std::ranges::transform(columns.unused, columns.unused.begin(), printable);
    const std::string found =
        is_file ? checksum(path) : Digest().add(join(columns.names)).add(columns.rows).hex();
    if (entry.text("sha256", found) != found) {
      throw entry.error("sha256", path.string() + " has the checksum " + found,
                        "restore the file, or remove this key");
    }
    return columns;
  };
}

std::vector<Path> data_paths(const Settings& root, const DataTables& tables) {
  std::vector<Path> paths;
  for (const Settings& entry : root.tables("data")) {
    paths.push_back(tables.contains(entry.text("file", "")) ? Path() : path_in(*entry.raw("file")));
  }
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
  settings.erase("train.from");
  Value::Array entries = entries_of(settings);
  for (Value& entry : entries) entry.erase("file");
  if (!entries.empty()) settings["data"] = std::move(entries);
  return without_attached_paths(std::move(settings));
}

}  // namespace residua
