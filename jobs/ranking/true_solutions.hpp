#pragma once

#include <optional>
#include <vector>

#include "jobs/import/arranged_array.hpp"
#include "jobs/ranking/grid_change.hpp"
#include "jobs/ranking/library.hpp"
#include "jobs/ranking/stored_units.hpp"
#include "rank/rank_case.hpp"

namespace residua {

/// True solutions for some or all of a library's cases, in any format of `open_arrays`. The array
/// that is named, or else `truth`, or else the only one, holds final frames, whole trajectories or
/// stationary fields, on the models' grid, the task grid or a finer one, in the data set's units.
/// The optional array `cases` says which case each row belongs to, and the optional `truth_coarse`
/// holds the same solutions from a coarser solve. All errors are InputError.
class TrueSolutions {
 public:
  /// `stored_axes` is empty if nothing was said of their order.
  TrueSolutions(const ArrayFile& file, const std::string& name, AxisNames stored_axes,
                const Library& library);
  /// Those of every case, from memory. Shape: [C, solution].
  TrueSolutions(const Tensor& solutions, const Library& library);

  const Path& path() const { return array_->stored().file; }
  /// An error at the array of solutions.
  InputError error(std::string cause, std::string remedy) const;
  /// Those that have a row, rising.
  std::vector<int64_t> cases() const;
  /// Whether there are fewer rows than cases and no `cases`, so that they are taken as the first.
  bool assumes_leading_cases() const { return assumes_leading_cases_; }
  /// Whether it gives every frame that the models predict.
  bool is_whole() const { return is_whole_; }

  /// A case's row, in float64. Undefined if it has none, or if the row holds NaN or an infinity.
  Tensor read(int64_t index) const;
  /// Such a row as a state and a task. It reads no file, so any thread may call it.
  KnownSolution interpret(const Physics& physics, const Tensor& row) const;

  bool has_coarse() const { return coarse_.has_value(); }
  /// Every model's loss against `truth_coarse`. NaN where `read` gives nothing, or where an input,
  /// the prediction or that row is not finite. Shape: [C, N].
  Tensor coarse_losses(const Library& library) const;

 private:
  /// Nothing if it does not have the axes of a prediction, with or without time.
  std::optional<ArrangedArray> arranged(const StoredArray& stored) const;
  void read_layout(const StoredArray& stored, const Library& library);
  void read_coarse_layout(const ArrayFile& file);
  void read_cases(const ArrayFile& file, int64_t library_cases);
  Tensor row_of(const ArrangedArray& array, int64_t index) const;

  std::vector<int64_t> prediction_shape_;
  bool has_time_;
  AxisNames stored_axes_;
  AxisNames axes_;  // Of the arrays: without a field axis of length 1.
  std::optional<ArrangedArray> array_;
  std::optional<ArrangedArray> coarse_;
  std::vector<int64_t> row_shape_;
  StoredUnits units_;
  std::optional<GridChange> to_models_grid_;
  bool is_on_task_grid_ = false;
  bool is_whole_ = false;
  bool assumes_leading_cases_ = false;
  std::vector<int64_t> rows_;  // By case; -1 where there is none.
};

}  // namespace residua
