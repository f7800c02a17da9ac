#pragma once
// Training results and checkpoints as HDF5 files.

#include <functional>
#include <vector>

#include "io/hdf5_reader.hpp"
#include "jobs/training/trained_model.hpp"
#include "jobs/training/training_job.hpp"
#include "jobs/training/training_result.hpp"

namespace residua {

/// The job's input files, but for observations that have changed since it read them.
std::vector<Path> unchanged_inputs(const TrainingJob& job);

/// Writes a result of kind "training", with the checksums of `inputs`.
void write_run(const Path& path, const TrainingResult& run, const std::vector<Path>& inputs = {});

/// What `write_run` was given, but that the device is the CPU. Throws InputError.
TrainingResult read_run(const Path& path);

/// The summary alone.
TrainingSummary read_summary(const Hdf5Reader& result);

/// The networks of a stored run. Throws InputError if the file is no training result, or if the
/// run diverged.
TrainedModel read_trained_model(const Path& path, TrainedModel::Which parameters,
                                at::Device device);

/// A `TrainingOptions::save_checkpoint` that rewrites one file. The job must outlive it.
std::function<void(const TrainingSnapshot&)> checkpoint_writer(const TrainingJob& job, Path path,
                                                               at::Device device);

/// From a checkpoint, or from the end of a result.
TrainingSnapshot read_snapshot(const Hdf5Reader& file);

}  // namespace residua
