#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/progress.hpp"
#include "io/result_file.hpp"
#include "jobs/ranking/library_file.hpp"

namespace residua {

/// Consecutive cases, numbered as in the file that they come from, with their inputs.
struct InputBatch {
  CaseRange range{};
  CaseInputs inputs{};  ///< In float64. Shapes: [B, input].
};

/// One candidate of a library that is yet to be written.
struct LibraryModel {
  std::string name{};
  /// The length of its time axis; 0 for a stationary physics.
  int64_t frames = 0;
  /// The shape of one frame, where it need not be that of the inputs.
  std::vector<int64_t> grid{};
  std::optional<double> validation_loss{};
  /// In float32 or float64. Shape: [B, prediction].
  std::function<Tensor(const InputBatch&)> predict{};
};

/// Some cases of a file, and how to read their inputs.
struct CaseStream {
  CaseRange range{};
  int64_t batch_size = 1;
  std::function<CaseInputs(int64_t index)> read{};

  /// At most `batch_size` cases, from `first`.
  InputBatch batch_from(int64_t first) const;
};

/// As many cases, up to 16, as keep a batch of frames with `frame_values` numbers small.
int64_t default_batch_size(int64_t frame_values);

/// Writes a library's root attributes, inputs and candidates, a batch at a time.
void write_library(const Value& attributes, const CaseStream& cases,
                   const std::vector<LibraryModel>& models, ResultWriter& out,
                   const Progress& progress);

}  // namespace residua
