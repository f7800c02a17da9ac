#pragma once

#include "core/progress.hpp"
#include "io/output_path.hpp"
#include "io/solution_file.hpp"
#include "jobs/training/trained_model.hpp"

namespace residua {

struct PredictionCounts {
  int64_t points = 0;
  /// As `TrainedModel::count_outside`.
  int64_t outside = 0;
};

/// Evaluates a model on a grid or at scattered points, and writes CSV or HDF5
/// by the name of `out`. It works in blocks, so memory does not grow with a grid. Throws
/// InputError, also if the result would not fit its disk.
PredictionCounts write_prediction(const TrainedModel& model, const GridSolution& locations,
                                  const Output& out, at::Device device, const Progress& progress);

}  // namespace residua
