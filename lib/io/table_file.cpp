#include "io/table_file.hpp"

#include <algorithm>
#include <format>
#include <functional>
#include <map>
#include <memory>

#include "core/settings.hpp"
#include "io/file_format.hpp"
#include "io/npy_file.hpp"
#include "io/scattered_points.hpp"
#include "io/zip_archive.hpp"

namespace residua {
namespace {

constexpr int64_t most_table_values = 20'000'000;
constexpr int64_t most_scattered_values = 1'000'000;

using LazyArrays = std::map<std::string, std::function<Tensor()>>;

InputError table_error(const Path& path, const std::string& cause, const std::string& remedy) {
  return InputError({.file = path, .cause = cause, .remedy = remedy});
}

void require_few_values(const Path& path, at::IntArrayRef shape, int64_t most = most_table_values) {
  double count = 1;
  for (const int64_t extent : shape) count *= static_cast<double>(extent);
  if (count <= static_cast<double>(most)) return;
  throw table_error(path,
                    std::format("has {:.0f} values, and such a table may have {}", count, most),
                    "keep fewer of them");
}

/// The one of a file's other columns or arrays that holds the values.
std::string only_candidate(const Path& path, const std::vector<std::string>& others) {
  if (others.size() == 1) return others.front();
  throw table_error(path,
                    others.empty()
                        ? "has no values besides its coordinates"
                        : "has " + printable(join(others)) + ", any of which could be the table",
                    "say which holds the values, with column = \"its name\"");
}

std::vector<std::string> columns_for(const std::vector<TableAxis>& axes) {
  std::vector<std::string> columns(axes.size());
  std::ranges::transform(axes, columns.begin(), &TableAxis::column);
  return columns;
}

std::string csv_column(const Path& path, const TableRequest& request) {
  if (!request.column.empty()) return request.column;
  ColumnRequest loose{
      .axes = {request.name}, .fields = columns_for(request.axes), .allows_gaps = true};
  try {
    read_csv(path, loose);
    return request.name;
  } catch (const InputError&) {
    // If the name was not at fault, the last reading says what is.
    loose.axes.clear();
  }
  std::vector<std::string> others = read_csv(path, loose).unused;
  for (std::string& head : others)
    head = head.substr(0, std::min(head.find(" ("), head.find(" [")));
  return std::ranges::count(others, request.name) > 0 ? request.name : only_candidate(path, others);
}

GridSolution table_in_csv(const Path& path, const TableRequest& request) {
  const std::string column = csv_column(path, request);
  std::vector<TableAxis> axes = request.axes;
  if (!request.states_axes) {
    const Tensor found =
        read_csv(path, {.axes = {column}, .fields = columns_for(axes), .allows_gaps = true}).rows;
    axes.clear();
    for (int64_t k = 0; k < std::ssize(request.axes); ++k) {
      if (found.select(1, k + 1).isfinite().any().item<bool>()) axes.push_back(request.axes[k]);
    }
    if (axes.empty()) axes = request.axes;
  }
  GridSolution data = read_csv_solution(path, {.axes = columns_for(axes), .fields = {column}});
  for (std::size_t k = 0; k < axes.size(); ++k) data.coordinates[k].name = axes[k].name;
  return data;
}

LazyArrays arrays_in_hdf5(const Path& path, const TableRequest& request) {
  const auto file = std::make_shared<const Hdf5Reader>(path);
  LazyArrays arrays;
  const auto add = [&](const std::string& name, const std::string& dataset) {
    if (name.empty() || !file->has_dataset(dataset) || !file->holds_numbers(dataset)) return;
    arrays[name] = [file, dataset] {
      require_few_values(file->path(), file->shape(dataset));
      return file->read(dataset);
    };
  };
  const std::string group = dataset_of_field(*file, "");
  for (const std::string& name : file->members(group)) add(name, group + name);
  for (const std::string& name : columns_for(request.axes)) add(name, name);
  add(request.column, request.column);
  if (!group.empty()) {
    for (const NamedTensor& axis :
         read_locations(*file, file->read_texts("axis_names"), {}).coordinates) {
      arrays[axis.name] = [axis] { return axis.values; };
    }
  }
  return arrays;
}

Tensor numbers_in_npy(const SharedBytes& bytes, const Path& path, const std::string& place) {
  const PackedArray array = read_npy(bytes, path, place);
  require_few_values(path, array.shape());
  return array.read().to(at::kDouble);
}

LazyArrays arrays_in_npz(const Path& path) {
  const auto archive = std::make_shared<const ZipArchive>(path);
  LazyArrays arrays;
  for (const std::string& member : archive->names()) {
    if (!member.ends_with(".npy")) continue;
    arrays[member.substr(0, member.size() - 4)] = [=] {
      return numbers_in_npy(archive->read(member), path, "array " + member);
    };
  }
  return arrays;
}

/// An array without coordinates: rows of points and their values, or else an even grid.
GridSolution table_in_bare_array(const Path& path, const NamedTensor& array,
                                 const TableRequest& request) {
  const Tensor& values = array.values;
  const int64_t count = std::ssize(request.axes);
  GridSolution data{.fields = {array}};
  data.is_scattered =
      values.dim() == 2 && values.size(1) == count + 1 && values.size(0) > count + 1;
  if (!data.is_scattered && values.dim() != count) {
    throw table_error(
        path,
        std::format("has values of shape {} and no coordinates, which does not fit the axes {}",
                    describe(values.sizes()), join(names_of(request.axes))),
        "list the array's axes in order, as in axes = [\"x\"], or store a vector of "
        "coordinates under each axis's name");
  }
  for (int64_t k = 0; k < count; ++k) {
    const TableAxis& axis = request.axes[k];
    if (data.is_scattered) {
      data.coordinates.push_back({axis.name, values.select(1, k)});
      data.fields.front().values = values.select(1, count);
      continue;
    }
    const int64_t n = values.size(k);
    const bool lacks_end =
        axis.periodic &&
        !values.select(k, 0).allclose(values.select(k, n - 1), 0,
                                      1e-6 * (values.max() - values.min()).item<double>());
    const Tensor steps = at::arange(n, at::kDouble) + (request.fills_cells ? 0.5 : 0);
    const int64_t cells = request.fills_cells || lacks_end ? n : std::max<int64_t>(n - 1, 1);
    data.coordinates.push_back({axis.name, axis.min + (axis.max - axis.min) * (steps / cells)});
  }
  return data;
}

GridSolution table_in_arrays(const Path& path, const LazyArrays& arrays,
                             const TableRequest& request) {
  const std::vector<std::string> columns = columns_for(request.axes);
  std::vector<std::string> others;
  for (const auto& [name, read] : arrays) {
    if (std::ranges::count(columns, name) == 0) others.push_back(name);
  }
  std::string column = request.column;
  if (column.empty())
    column = arrays.contains(request.name) ? request.name : only_candidate(path, others);
  const auto read = [&](const std::string& name) {
    if (!arrays.contains(name)) {
      throw table_error(path, "has no array `" + name + "`", printable(suggest(name, others)));
    }
    Tensor values = arrays.at(name)().squeeze();
    if (values.numel() == 0 || !values.isfinite().all().item<bool>()) {
      throw table_error(path, "`" + printable(name) + "` is empty, or holds NaN or an infinity",
                        "give every entry a finite value");
    }
    return values;
  };
  GridSolution data{.fields = {{printable(column), read(column)}}};
  Tensor& values = data.fields.front().values;
  const bool is_renamed = columns != names_of(request.axes);
  if (!is_renamed &&
      std::ranges::none_of(columns, [&](const auto& name) { return arrays.contains(name); })) {
    // Another vector may well hold the coordinates, which an even spread would get wrong.
    for (const std::string& other : others) {
      if (other == column || request.states_axes || arrays.at(other)().squeeze().dim() != 1)
        continue;
      throw table_error(path,
                        std::format("has `{}`, but no array named after an axis", printable(other)),
                        "say where the coordinates are, as in axes = { x = \"position\" }, or "
                        "list the axes of an even grid, as in axes = [\"x\"]");
    }
    return table_in_bare_array(path, data.fields.front(), request);
  }
  for (const TableAxis& axis : request.axes) {
    if (request.states_axes || arrays.contains(axis.column))
      data.coordinates.push_back({axis.name, read(axis.column)});
  }
  const auto is_by_point = [&](const NamedTensor& x) { return x.values.sizes() == values.sizes(); };
  if (std::ranges::all_of(data.coordinates, is_by_point)) {
    data.is_scattered = true;
    values = values.flatten();
    for (NamedTensor& x : data.coordinates) x.values = x.values.flatten();
  } else if (values.sizes() != data.shape() ||
             std::ranges::any_of(data.coordinates,
                                 [](const NamedTensor& x) { return x.values.dim() != 1; })) {
    throw table_error(path,
                      std::format("`{}` has the shape {}, but the coordinates {} need {}",
                                  printable(column), describe(values.sizes()),
                                  join(names_of(data.coordinates)), describe(data.shape())),
                      "list the axes in the order of its indices, as in axes = [\"y\", \"x\"]");
  }
  return data;
}

GridSolution table_as_stored(const Path& path, const TableRequest& request) {
  const std::string start = first_bytes(path);
  if (is_zip(start)) return table_in_arrays(path, arrays_in_npz(path), request);
  if (is_npy(start)) {
    const std::string name = request.column.empty() ? request.name : request.column;
    return table_in_arrays(path, {{name, [&] { return numbers_in_npy(map_file(path), path, ""); }}},
                           request);
  }
  return is_table(path) ? table_in_csv(path, request)
                        : table_in_arrays(path, arrays_in_hdf5(path, request), request);
}

}  // namespace

GridSolution read_table_file(const Path& path, const TableRequest& request) {
  GridSolution data = table_as_stored(path, request);
  if (data.is_scattered) data = regularised(data, path);
  Tensor& values = data.fields.front().values;
  require_few_values(path, values.sizes(),
                     data.is_scattered ? most_scattered_values : most_table_values);
  for (int64_t k = 0; !data.is_scattered && k < std::ssize(data.coordinates); ++k) {
    auto& [name, nodes] = data.coordinates[k];
    const Tensor order = nodes.argsort();
    nodes = nodes.take(order);
    values = values.index_select(k, order);
    if (nodes.numel() < 2 || nodes.diff().min().item<double>() == 0) {
      throw table_error(
          path,
          std::format("{} value of {}", nodes.numel() < 2 ? "has only one" : "repeats a", name),
          "give at least two different ones, or list the other axes, as in axes = [\"x\"]");
    }
  }
  return data;
}

}  // namespace residua
