#pragma once

#include "core/progress.hpp"
#include "io/output_path.hpp"
#include "jobs/prediction/locations.hpp"
#include "jobs/prediction/predict.hpp"

namespace residua {

enum class SolutionFormat { hdf5, csv, vtk };

/// By the name's ending, which may tell none.
std::optional<SolutionFormat> solution_format(const Path& path);
/// The same, but throws InputError.
SolutionFormat required_solution_format(const Path& path);

struct WrittenPrediction {
  PredictionCounts counts{};
  /// The file to open comes first. A series of VTK files has its frames after that.
  std::vector<Path> files{};
};

/// "u.csv", or "u.pvd and 11 files from u_0000.vtu".
std::string describe_files(const std::vector<Path>& files);

/// Evaluates quantities and writes them, in the format that the name of `out` tells. It works in
/// blocks, so memory does not grow with a grid. Throws InputError, also if the result would not fit
/// its disk.
WrittenPrediction write_prediction(const ContinuousSolution& solution,
                                   const std::vector<Quantity>& quantities,
                                   const Locations& locations, const Output& out, at::Device device,
                                   const Progress& progress);

/// Writes the fields of a reference as CSV or VTK, and returns the files. VTK has those of a shape
/// on a mesh. `settings` are the problem's.
std::vector<Path> export_reference(const Value& settings, const GridSolution& reference,
                                   const Output& out);

}  // namespace residua
