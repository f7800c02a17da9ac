#include "jobs/prediction/prediction_file.hpp"

#include <format>

#include "io/csv.hpp"
#include "io/disk.hpp"
#include "io/file_names.hpp"
#include "jobs/prediction/block_values.hpp"
#include "jobs/prediction/vtk_series.hpp"
#include "jobs/reference/solution_points.hpp"

namespace residua {
namespace {

void write_blocks_as_table(const BlockValues& values, const Output& out) {
  constexpr double bytes_per_cell = 12;  // Fields take more, and round coordinates less.
  const GridSolution& points = values.locations.points;
  PlainOutput file(out);
  std::vector<std::string> columns = names_of(points.coordinates);
  columns.insert(columns.end(), values.names.begin(), values.names.end());
  values.require_room(out.path, bytes_per_cell * std::ssize(columns));
  for_each_block(points.shape(), BlockValues::points_per_block, [&](const ArrayBlock& block) {
    const GridSolution part = values.fill(block_of(points, block));
    const Tensor rows =
        at::cat({points_of(part), at::stack(values_of(part.fields)).flatten(1).t()}, 1);
    if (exists(file.temporary())) return append_csv(file.temporary(), rows);
    write_csv(file.temporary(), columns, rows);
    file.refuse_early();
  });
  file.commit();
}

void write_blocks_as_result(const BlockValues& values, const Output& out,
                            const Provenance& provenance) {
  const GridSolution& points = values.locations.points;
  require_replaceable(out);
  remove_orphans(absolute(out.path).parent_path());
  values.require_room(out.path, 8.0 * std::ssize(values.names));
  ResultWriter result(out.path, provenance);
  write_locations(points, result);
  const std::string group = points.is_scattered ? "fields/" : "";
  for (const std::string& name : values.names) {
    result.reserve(group + name, points.shape(), at::kDouble);
  }
  for_each_block(points.shape(), BlockValues::points_per_block, [&](const ArrayBlock& block) {
    for (const NamedTensor& field : values.fill(block_of(points, block)).fields) {
      result.write_block(group + field.name, block.offsets, field.values);
    }
  });
  result.commit();
}

}  // namespace

std::optional<SolutionFormat> solution_format(const Path& path) {
  if (has_extension(path, {".csv"})) return SolutionFormat::csv;
  if (has_extension(path, {".vtu", ".pvd"})) return SolutionFormat::vtk;
  if (has_extension(path, {".h5", ".hdf5"})) return SolutionFormat::hdf5;
  return std::nullopt;
}

SolutionFormat required_solution_format(const Path& path) {
  if (const auto format = solution_format(path)) return *format;
  throw InputError({.file = path,
                    .cause = "the name does not tell the format",
                    .remedy = "end it in .h5 or .csv, or for ParaView in .vtu or .pvd"});
}

std::string describe_files(const std::vector<Path>& files) {
  if (files.size() == 1) return files[0];
  if (files.size() == 2) return std::format("{} and {}", files[0].string(), files[1].string());
  return std::format("{} and {} files from {}", files[0].string(), files.size() - 1,
                     files[1].string());
}

WrittenPrediction write_prediction(const ContinuousSolution& solution,
                                   const std::vector<Quantity>& quantities,
                                   const Locations& locations, const Output& out, at::Device device,
                                   const Progress& progress) {
  WrittenPrediction written{.files = {out.path}};
  BlockValues values{.locations = locations, .names = names_of(quantities)};
  values.fill = [&, total = values.point_count()](const GridSolution& block) {
    GridSolution found = predict(solution, quantities, block, &written.counts);
    progress(static_cast<double>(written.counts.points) / total, "");
    return found;
  };
  switch (required_solution_format(out.path)) {
    case SolutionFormat::csv:
      write_blocks_as_table(values, out);
      break;
    case SolutionFormat::vtk:
      written.files = write_vtk(values, solution.problem(), out);
      break;
    case SolutionFormat::hdf5:
      write_blocks_as_result(values, out,
                             {.kind = out.kind,
                              .settings = solution.settings(),
                              .inputs = out.inputs,
                              .device = device});
  }
  return written;
}

std::vector<Path> export_reference(const Value& settings, const GridSolution& reference,
                                   const Output& out) {
  const BlockValues stored{.locations = {.points = reference},
                           .names = names_of(reference.fields),
                           .fill = std::identity()};
  if (required_solution_format(out.path) == SolutionFormat::csv) {
    write_blocks_as_table(stored, out);
    return {out.path};
  }
  const Problem problem = read_problem(Settings(settings));
  const auto solution =
      problem.geometry ? ContinuousSolution::of_reference(settings, reference) : std::nullopt;
  if (!solution) return write_vtk(stored, problem, out);
  return write_prediction(*solution, field_quantities(problem),
                          mesh_locations(problem, own_grid(*solution, {}, {})), out, at::kCPU,
                          ignore_progress)
      .files;
}

}  // namespace residua
