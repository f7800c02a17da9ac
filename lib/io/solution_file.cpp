#include "io/solution_file.hpp"

#include <algorithm>
#include <format>

#include "core/settings.hpp"
#include "io/csv.hpp"

namespace residua {
namespace {

std::vector<int64_t> shape_of(const std::vector<NamedTensor>& coordinates) {
  std::vector<int64_t> shape;
  shape.reserve(coordinates.size());
  for (const NamedTensor& axis : coordinates) shape.push_back(axis.values.numel());
  return shape;
}

Tensor read_finite(const Hdf5Reader& file, const std::string& name) {
  Tensor values = file.read(name);
  if (!values.isfinite().all().item<bool>()) {
    throw file.error(name, "holds NaN or an infinity", "give every entry a finite value");
  }
  return values;
}

}  // namespace

void write_solution(const Path& path, const Provenance& provenance, const GridSolution& solution) {
  const std::vector<int64_t> shape = shape_of(solution.coordinates);
  ResultWriter file(path, provenance);
  for (const NamedTensor& axis : solution.coordinates) file.write(axis.name, axis.values);
  for (const NamedTensor& field : solution.fields) {
    require_shape(field.values, shape, field.name);
    file.write(field.name, field.values);
  }
  for (const NamedTensor& score : solution.scores) {
    require_shape(score.values, shape, score.name);
    const auto field = std::ranges::find(solution.fields, score.name, &NamedTensor::name);
    if (field == solution.fields.end() || !field->values.equal(score.values)) {
      file.write("scores/" + score.name, score.values);
    }
  }
  if (solution.estimated_error) file.set_attribute("estimated_error", *solution.estimated_error);
  if (!solution.petsc_options.empty()) file.set_attribute("petsc_options", solution.petsc_options);
  file.commit();
}

std::vector<NamedTensor> read_coordinates(const Path& path, const std::vector<std::string>& axes) {
  const Hdf5Reader file(path);
  std::vector<NamedTensor> coordinates;
  for (const std::string& axis : axes) {
    if (!file.has_dataset(axis)) {
      throw file.error(axis, "is missing", "store a coordinate vector for each of " + join(axes));
    }
    const Tensor values = read_finite(file, axis);
    if (values.numel() == 0 || values.squeeze().dim() > 1) {
      throw file.error(axis, "shape is " + describe(values.sizes()) + ", which is no vector",
                       "store the points along this axis alone, not a mesh");
    }
    coordinates.push_back({axis, values.flatten()});
  }
  return coordinates;
}

Tensor read_on_grid(const Hdf5Reader& file, const std::string& name,
                    const std::vector<NamedTensor>& coordinates) {
  const std::vector<int64_t> expected = shape_of(coordinates);
  if (const std::vector<int64_t> found = file.shape(name); found != expected) {
    throw file.error(
        name, "shape is " + describe(found) + ", but the coordinates need " + describe(expected),
        "index it in the order " + join(names_of(coordinates)));
  }
  return read_finite(file, name);
}

GridSolution read_csv_solution(const Path& path, const std::vector<std::string>& axes,
                               const std::vector<std::string>& fields) {
  std::vector<std::string> names = axes;
  names.insert(names.end(), fields.begin(), fields.end());
  const std::vector<Tensor> columns = read_csv_columns(path, names).t().contiguous().unbind();
  const int64_t rows = columns.front().size(0);

  GridSolution solution;
  Tensor place = at::zeros({rows}, at::kLong);  // Of each row in the flattened grid.
  double points = 1;
  for (std::size_t a = 0; a < axes.size(); ++a) {
    const auto [values, index] = at::_unique(columns[a], /*sorted=*/true, /*return_inverse=*/true);
    solution.coordinates.push_back({axes[a], values});
    place = place * values.numel() + index;
    points *= static_cast<double>(values.numel());
  }
  const std::vector<int64_t> shape = shape_of(solution.coordinates);
  const auto [sorted, order] = place.sort();
  if (points != static_cast<double>(rows) || !sorted.equal(at::arange(rows))) {
    throw InputError({.file = path,
                      .cause = std::format("its {} rows do not fill the grid of {} that they span",
                                           rows, describe(shape)),
                      .remedy = "give one row for every combination of " + join(axes)});
  }
  for (std::size_t f = 0; f < fields.size(); ++f) {
    solution.fields.push_back({fields[f], columns[axes.size() + f].take(order).view(shape)});
  }
  return solution;
}

}  // namespace residua
