#include "jobs/reference/reference_file.hpp"

#include <algorithm>
#include <format>

#include "equation/domain.hpp"
#include "equation/program.hpp"
#include "io/scattered_points.hpp"
#include "jobs/reference/solution_points.hpp"

namespace residua {
namespace {

/// Coordinates stored in single precision may lie this far outside, relative to their size.
constexpr double coordinate_rounding = 1e-6;

void require_within_domain(const Path& path, const Axis& axis, const Tensor& coordinates,
                           const std::vector<std::string>& notes) {
  const double slack = coordinate_rounding * std::max(std::abs(axis.min), std::abs(axis.max));
  const auto min = coordinates.min().item<double>();
  const auto max = coordinates.max().item<double>();
  if (min < axis.min - slack || max > axis.max + slack) {
    std::string cause = std::format("{} runs from {} to {}, but the domain from {} to {}",
                                    axis.name, min, max, axis.min, axis.max);
    for (const std::string& note : notes) cause += "; " + note;
    throw InputError({.file = path,
                      .cause = cause,
                      .remedy = "keep only the points inside, or correct [domain]"});
  }
}

Tensor score_of(const Path& path, const Problem& problem, const Score& score,
                const GridSolution& solution) {
  const Program program({score.expression}, problem.parameters);
  const std::string dataset = "scores/" + score.name;
  std::vector<Tensor> values;
  for (const Derivative& derivative : program.derivatives()) {
    values.push_back(solution.fields[derivative.field].values.flatten());
    if (total_order(derivative.orders) == 0) continue;
    if (is_table(path) || !Hdf5Reader(path).has_dataset(dataset)) {
      throw InputError({.file = path,
                        .cause = "the score `" + score.name + "` needs derivatives of the fields",
                        .remedy = "store its values in an HDF5 file, as the dataset " + dataset});
    }
    return read_values(Hdf5Reader(path), dataset, solution);
  }
  const Tensor scored = program(points_of(solution), values)[0];
  if (!scored.isfinite().all().item<bool>()) {
    throw InputError({.file = path,
                      .cause = "the score `" + score.name + "` is not finite on these fields",
                      .remedy = "check the fields and [score]"});
  }
  return scored.reshape_as(solution.fields.front().values);
}

/// Without the points that lie outside the problem's shape, as those of a grid do.
GridSolution within_geometry(GridSolution solution, const Problem& problem, const Path& path) {
  if (!problem.geometry) return solution;
  const Tensor points = points_of(solution);
  const Tensor rows = in_domain(problem, points).nonzero().flatten();
  if (rows.size(0) == points.size(0)) return solution;
  if (rows.size(0) == 0) {
    throw InputError({.file = path,
                      .cause = "none of its points lies within the domain's shape",
                      .remedy = "check its units, and the shape"});
  }
  solution.is_scattered = true;
  for (int64_t a = 0; a < points.size(1); ++a) solution.coordinates[a].values = points.select(1, a);
  for (NamedTensor& field : solution.fields) field.values = field.values.flatten();
  for (NamedTensor& score : solution.scores) score.values = score.values.flatten();
  GridSolution kept = solution.at_rows(rows);
  kept.notes = solution.notes;
  kept.notes.push_back(
      std::format("{} of the {} points of {} lie outside the shape, and are left out",
                  points.size(0) - rows.size(0), points.size(0), path.filename().string()));
  return kept;
}

}  // namespace

ColumnRequest columns_of(const Problem& problem) {
  ColumnRequest request{
      .axes = names_of(problem.axes), .fields = problem.fields, .parameters = problem.parameters};
  for (const LearnedParameter& parameter : problem.learned)
    request.parameters.erase(parameter.name);
  return request;
}

GridSolution read_hdf5_solution(const Hdf5Reader& file, const Problem& problem) {
  GridSolution solution = read_locations(file, names_of(problem.axes), problem.fields);
  for (const std::string& field : problem.fields) {
    solution.fields.push_back({field, read_values(file, dataset_of_field(file, field), solution)});
  }
  if (const Settings attributes(file.attributes()); attributes.has("estimated_error")) {
    solution.estimated_error = attributes.number("estimated_error", 0, non_negative);
  }
  if (file.has_dataset("elements/values") && file.attributes()["kind"] == Value("reference")) {
    for (const std::string& name : file.members("elements")) {
      const bool is_index = name == "cells" || name == "components";
      solution.elements.push_back(
          {name, file.read("elements/" + name, is_index ? at::kLong : at::kDouble)});
    }
  }
  return solution;
}

GridSolution read_reference_file(const Path& path, const Problem& problem) {
  GridSolution solution = is_table(path) ? read_csv_solution(path, columns_of(problem))
                                         : read_hdf5_solution(Hdf5Reader(path), problem);
  for (std::size_t a = 0; a < problem.axes.size(); ++a) {
    require_within_domain(path, problem.axes[a], solution.coordinates[a].values, solution.notes);
  }
  for (const Score& score : problem.scores) {
    solution.scores.push_back({score.name, score_of(path, problem, score, solution)});
  }
  return within_geometry(solution.is_scattered ? regularised(solution, path) : solution, problem,
                         path);
}

}  // namespace residua
