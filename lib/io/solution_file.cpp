#include "io/solution_file.hpp"

#include <algorithm>
#include <format>

#include "core/settings.hpp"
#include "io/bytes.hpp"
#include "io/file_names.hpp"

namespace residua {
namespace {

/// Without the axes of length 1, which MATLAB adds and drops at will.
std::vector<int64_t> squeezed(std::vector<int64_t> shape) {
  std::erase(shape, 1);
  return shape;
}

Tensor read_finite(const Hdf5Reader& file, const std::string& name) {
  Tensor values = file.read(name);
  if (!values.isfinite().all().item<bool>()) {
    throw file.error(name, "holds NaN or an infinity", "give every entry a finite value");
  }
  return values;
}

void require_dataset(const Hdf5Reader& file, const std::string& name, const std::string& remedy) {
  constexpr std::size_t most_listed = 12;
  std::vector<std::string> names = file.members("");
  // The reader explains a group or a broken link.
  if (file.has_dataset(name) || std::ranges::count(names, name) > 0) return;
  if (names.size() > most_listed) {
    names.resize(most_listed);
    names.emplace_back("...");
  }
  throw file.error(
      name, "is missing; the file has " + (names.empty() ? "nothing" : printable(join(names))),
      remedy);
}

bool lists_points(const Hdf5Reader& file) {
  return file.has_dataset("axis_names") && file.has_dataset("points");
}

GridSolution read_listed_points(const Hdf5Reader& file, const std::vector<std::string>& axes) {
  const std::vector<std::string> stored = file.read_texts("axis_names");
  const Tensor points = read_finite(file, "points");
  if (!std::ranges::is_permutation(stored, axes) || points.numel() == 0 || points.dim() != 2 ||
      points.size(1) != std::ssize(axes)) {
    throw file.error("points",
                     std::format("shape is {} for the axes {}, but the problem has {}",
                                 describe(points.sizes()), join(stored), join(axes)),
                     "store a row per point, with a column for each of the problem's axes");
  }
  GridSolution locations{.is_scattered = true};
  for (const std::string& axis : axes) {
    const auto column = std::ranges::find(stored, axis) - stored.begin();
    locations.coordinates.push_back({axis, points.select(1, column).contiguous()});
  }
  return locations;
}

/// Whether all coordinates are meshes of one shape, or vectors as long as a field.
bool has_coordinates_by_point(const Hdf5Reader& file, const std::vector<std::string>& axes,
                              const std::vector<std::string>& fields) {
  const std::vector<int64_t> shape = squeezed(file.shape(axes.front()));
  const auto is_alike = [&](const std::string& name) {
    return file.has_dataset(name) && squeezed(file.shape(name)) == shape;
  };
  return axes.size() > 1 && std::ranges::all_of(axes, is_alike) &&
         (shape.size() > 1 || std::ranges::any_of(fields, is_alike));
}

}  // namespace

std::vector<Tensor> values_of(const std::vector<NamedTensor>& tensors) {
  std::vector<Tensor> values;
  values.reserve(tensors.size());
  for (const NamedTensor& tensor : tensors) values.push_back(tensor.values);
  return values;
}

std::vector<int64_t> GridSolution::shape() const {
  std::vector<int64_t> extents;
  extents.reserve(coordinates.size());
  for (const NamedTensor& axis : coordinates) extents.push_back(axis.values.numel());
  if (is_scattered) extents.resize(1);
  return extents;
}

std::string GridSolution::describe_locations() const {
  return is_scattered ? std::format("at {} scattered points", shape().front())
                      : "on a grid of " + describe(shape());
}

GridSolution GridSolution::at_rows(const Tensor& rows) const {
  GridSolution part = *this;
  const auto select = [&](NamedTensor& each) { each.values = each.values.index_select(0, rows); };
  std::for_each_n(part.coordinates.begin(), is_scattered ? coordinates.size() : 1, select);
  std::ranges::for_each(part.fields, select);
  std::ranges::for_each(part.scores, select);
  return part;
}

void write_locations(const GridSolution& solution, ResultWriter& file) {
  if (solution.is_scattered) {
    file.write("axis_names", names_of(solution.coordinates));
    file.write("points", at::stack(values_of(solution.coordinates), 1));
  } else {
    for (const NamedTensor& axis : solution.coordinates) file.write(axis.name, axis.values);
  }
}

void write_solution(const Path& path, const Provenance& provenance, const GridSolution& solution) {
  const std::vector<int64_t> shape = solution.shape();
  ResultWriter file(path, provenance);
  write_locations(solution, file);
  for (const NamedTensor& field : solution.fields) {
    require_shape(field.values, shape, field.name);
    file.write((solution.is_scattered ? "fields/" : "") + field.name, field.values);
  }
  for (const NamedTensor& score : solution.scores) {
    require_shape(score.values, shape, score.name);
    const auto field = std::ranges::find(solution.fields, score.name, &NamedTensor::name);
    if (field == solution.fields.end() || !field->values.equal(score.values)) {
      file.write("scores/" + score.name, score.values);
    }
  }
  for (const auto& [name, array] : solution.elements) file.write("elements/" + name, array);
  if (solution.estimated_error) file.set_attribute("estimated_error", *solution.estimated_error);
  if (!solution.petsc_options.empty()) file.set_attribute("petsc_options", solution.petsc_options);
  file.commit();
}

bool is_table(const Path& path) {
  if (has_extension(path, {".csv", ".tsv", ".txt"})) return true;
  return !has_extension(path, {".h5", ".hdf5", ".mat", ".nc"}) && !is_hdf5(path);
}

GridSolution read_locations(const Hdf5Reader& file, const std::vector<std::string>& axes,
                            const std::vector<std::string>& fields) {
  if (lists_points(file)) return read_listed_points(file, axes);
  for (const std::string& axis : axes) {
    require_dataset(file, axis, "store a coordinate vector for each of " + join(axes));
  }
  GridSolution locations{.is_scattered = has_coordinates_by_point(file, axes, fields)};
  for (const std::string& axis : axes) {
    const Tensor values = read_finite(file, axis);
    if (values.numel() == 0 || (!locations.is_scattered && values.squeeze().dim() > 1)) {
      throw file.error(axis, "shape is " + describe(values.sizes()) + ", which is no vector",
                       "store a vector for every axis, or a mesh of one shape for every axis");
    }
    locations.coordinates.push_back({axis, values.flatten()});
  }
  if (!locations.is_scattered && axes.size() > 1 && file.is_from_matlab(axes.front())) {
    locations.notes.push_back(
        std::format("{} is read as MATLAB's ndgrid({}), and not as its meshgrid",
                    file.path().string(), join(axes)));
  }
  return locations;
}

GridSolution read_locations(const Path& path, const std::vector<std::string>& axes,
                            const std::vector<std::string>& fields) {
  if (is_table(path)) return read_csv_solution(path, {.axes = axes});
  return read_locations(Hdf5Reader(path), axes, fields);
}

std::string dataset_of_field(const Hdf5Reader& file, const std::string& field) {
  return lists_points(file) ? "fields/" + field : field;
}

Tensor read_values(const Hdf5Reader& file, const std::string& name, const GridSolution& locations,
                   Gaps gaps) {
  const std::vector<std::string> axes = names_of(locations.coordinates);
  require_dataset(file, name, "store the values under this name");
  const bool is_mesh = locations.is_scattered && !lists_points(file);
  const std::vector<int64_t> expected = is_mesh ? file.shape(axes.front()) : locations.shape();
  if (const std::vector<int64_t> found = file.shape(name); squeezed(found) != squeezed(expected)) {
    std::string remedy = "index it in the order " + join(axes);
    if (file.is_from_matlab(name)) remedy += ", as ndgrid does, or save meshes as the coordinates";
    throw file.error(
        name, "shape is " + describe(found) + ", but the coordinates need " + describe(expected),
        locations.is_scattered ? "store one value for each point" : remedy);
  }
  const Tensor values = gaps == Gaps::allowed ? file.read(name) : read_finite(file, name);
  if (values.isinf().any().item<bool>()) {
    throw file.error(name, "holds an infinity", "store NaN where there is no value");
  }
  return values.reshape(locations.shape());
}

GridSolution read_csv_solution(const Path& path, const ColumnRequest& request) {
  const ColumnTable table = read_csv(path, request);
  GridSolution solution{.is_scattered = true, .notes = table.notes};
  for (std::size_t k = 0; k < table.names.size(); ++k) {
    (k < request.axes.size() ? solution.coordinates : solution.fields)
        .push_back({table.names[k], table.rows.select(1, k).contiguous()});
  }
  return solution;
}

}  // namespace residua
