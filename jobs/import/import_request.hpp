#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "jobs/calibration/calibration.hpp"
#include "jobs/import/arranged_array.hpp"
#include "jobs/ranking/library_file.hpp"

namespace residua {

/// One model of a library to be made: its predictions, or a program or checkpoint that gives them.
struct ModelRequest {
  std::string name{};
  Path file{};
  /// Which of the file's arrays; empty for its only one.
  std::string array{};
  /// In the stored order. Empty if nothing was said.
  AxisNames axes{};
  /// The stored frame that stands for `initial`. Those before it are dropped. With nothing, the
  /// frames begin one interval later, and `initial` is put before them.
  std::optional<int64_t> initial_frame = 0;
  /// Its predictions, if they lie in memory. `file` then only names them in messages.
  Tensor values{};
};

/// What `residua library` is asked for.
struct ImportRequest {
  std::string physics{};
  /// May be empty for a problem, whose text is then among the settings.
  Path inputs{};
  /// Inputs in memory, on the CPU, in place of that file.
  std::optional<std::map<std::string, Tensor>> given_inputs{};
  /// The arrays of that file that stand for inputs of other names. Empty for its only one.
  std::map<std::string, std::string> input_arrays{};
  std::vector<ModelRequest> models{};
  /// The physics' attributes, a PDEBench file's options, and under `inputs` numbers for all cases.
  Value settings = Value::Table{};
  Path calibration_file{};  ///< May be empty.
  /// What `with_calibration` has read from it, or else one from memory.
  std::optional<Calibration> calibration{};
  /// Whether the cases are examples to calibrate on, which may lack attributes and inputs.
  bool is_for_calibration = false;
  /// By "inputs.NAME".
  std::map<std::string, AxisNames> input_axes{};
  /// Of the input file, where a count of 0 runs to its end. With nothing, all of them, or the
  /// held-out ones of a PDEBench file.
  std::optional<CaseRange> cases{};
  bool keeps_final_frame_only = false;
  int64_t batch_size = 0;  ///< 0 chooses one.
  at::Device device = at::kCPU;
  Path out{};
  Path truth_out{};  ///< May be empty.
  /// Whether those two may replace any file but an input.
  bool is_forced = false;
  /// The problem's file, if the physics is one.
  Path problem_file{};
};

/// The array that a request names, in a file or in memory. Throws InputError.
StoredArray array_of(const ModelRequest& model);

}  // namespace residua
