#pragma once
// `train.from`: the run whose networks another starts from. It counts in that one's identity by a
// checksum of its networks, `train.from_sha256`, and not by its path.

#include <memory>
#include <string>
#include <vector>

#include "io/files.hpp"
#include "jobs/training/training_result.hpp"
#include "pinn/trained_window.hpp"

namespace residua {

struct StartingRun {
  Path file;  ///< Empty for a run in memory.
  Value settings;
  Problem problem;
  std::vector<TrainedWindow> windows;
  std::string digest;
};

// These throw InputError.

std::shared_ptr<const StartingRun> starting_run(const TrainingResult& run, const Path& file = {});

/// The file that `train.from` names, and the run in it.
Path starting_file(const Value& given);
std::shared_ptr<const StartingRun> read_starting_run(const Value& given);

/// Unless a run with these resolved settings has the same kind of trainer, network and windows.
void require_same_method_and_model(const StartingRun& run, const Value& settings);

/// Without `train.from` and its checksum.
Value without_start(Value settings);

}  // namespace residua
