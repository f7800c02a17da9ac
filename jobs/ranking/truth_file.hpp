#pragma once

#include <optional>
#include <vector>

#include "jobs/ranking/library_file.hpp"

namespace residua {

/// One case's true solution, on the task grid.
struct KnownSolution {
  Tensor task;
  Tensor state{};  ///< Undefined unless `TruthFile::is_whole`.
};

/// True solutions for some or all of a library's cases. The dataset `truth` holds final frames,
/// whole trajectories or stationary fields, on the models' grid or on the task grid. The optional
/// dataset `cases` says which case each row belongs to, and the optional `truth_coarse` holds the
/// same solutions from a coarser solve. All errors are InputError.
class TruthFile {
 public:
  TruthFile(const Path& path, const LibraryFile& library);

  const Path& path() const { return file_.path(); }
  /// Those that have a row, rising.
  std::vector<int64_t> cases() const;
  /// Whether there are fewer rows than cases and no `cases`, so that they are taken as the first.
  bool assumes_leading_cases() const { return assumes_leading_cases_; }
  /// Whether it gives every frame that the models predict.
  bool is_whole() const { return is_whole_; }

  /// A case's row as stored. Undefined if it has none, or if the row holds NaN or an infinity.
  Tensor read(int64_t index) const;
  /// What such a row stands for. It reads no file, so any thread may call it.
  KnownSolution interpret(const Physics& physics, const Tensor& row) const;

  bool has_coarse() const { return coarse_.has_value(); }
  /// Every model's loss against `truth_coarse`. NaN where `read` gives nothing, or where an input,
  /// the prediction or that row is not finite. Shape: [C, N].
  Tensor coarse_losses(const LibraryFile& library) const;

 private:
  void read_coarse_layout();
  void read_layout(const LibraryFile& library);
  void read_cases(int64_t library_cases);

  Hdf5Reader file_;
  std::vector<int64_t> prediction_shape_;
  bool has_time_;
  std::optional<CaseArray> array_;
  std::optional<CaseArray> coarse_;
  bool has_frames_ = false;
  bool is_on_task_grid_ = false;
  bool is_whole_ = false;
  bool assumes_leading_cases_ = false;
  std::vector<int64_t> rows_;  // By case; -1 where there is none.
};

}  // namespace residua
