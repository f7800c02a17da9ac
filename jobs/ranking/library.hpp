#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "jobs/ranking/array_store.hpp"
#include "jobs/ranking/case_array.hpp"
#include "solvers/tangent/family.hpp"

namespace residua {

inline constexpr int library_format_version = 1;

/// The largest library that is accepted.
struct LibraryLimits {
  static constexpr int64_t models = 1024;
  static constexpr int64_t scores = 100'000'000;  ///< Cases times models.
  /// Of `Library::case_values`: 2 GiB in float64.
  static constexpr int64_t case_values = int64_t{1} << 28;
};

/// One input with every model's prediction for it, in float64.
struct LibraryCase {
  CaseInputs inputs{};
  Tensor predictions{};  ///< Shape: [N, prediction].
  /// The datasets that hold NaN or an infinity in this case.
  std::vector<std::string> non_finite{};
  bool has_finite_inputs = true;
  /// The models whose predictions are finite. The others are set aside for this case.
  std::vector<int64_t> usable{};
};

/// Consecutive cases, whose own `predictions` are undefined.
struct LibraryBatch {
  std::vector<LibraryCase> cases{};
  Tensor predictions{};  ///< In float32 or float64. Shape: [cases, N, prediction].

  /// One of them, with its predictions.
  LibraryCase operator[](int64_t index) const;
};

/// The candidates' states w_i. Shape: [N, state].
Tensor lifted_states(const Physics& physics, const LibraryCase& read);

/// The same for some of the models. Shape: [models, state].
Tensor lifted_states(const Physics& physics, const LibraryCase& read,
                     const std::vector<int64_t>& models);

/// The inputs of C cases and N models' predictions, with no solution. `LibraryFile` and
/// `library_of` make one. Cases are read a few at a time. Nothing is broadcast or guessed; all
/// errors are InputError.
class Library {
 public:
  /// What to do about attributes that the physics does not read.
  enum class OtherAttributes { ignored, refused };

  /// Checks the attributes, every array's shape and the size limits.
  Library(std::unique_ptr<const ArrayStore> store, OtherAttributes others);

  /// Checks that every case is well-posed, without reading predictions.
  void check_inputs() const { check_inputs(all_cases()); }
  void check_inputs(CaseRange range) const;

  /// Empty for a library in memory.
  Path path() const { return store_->path(); }
  /// `physics` and its settings, with defaults filled in.
  const Value& settings() const { return settings_; }
  const PhysicsFamily& family() const { return *family_; }
  /// In bytewise order, which is the order of every model axis.
  const std::vector<std::string>& candidate_names() const { return names_; }
  CaseRange all_cases() const { return {.count = shape_.front()}; }

  /// The axes of one prediction, and its shape. A lone final frame has a time axis of length 1.
  const AxisNames& prediction_axes() const { return axes_; }
  at::IntArrayRef prediction_shape() const { return at::IntArrayRef(shape_).slice(1); }
  bool has_time() const { return axes_.front() == "time"; }
  int64_t space_axes() const;
  /// Whether the models lie on mesh nodes or scattered points, which are no axes of space.
  bool is_on_points() const;
  /// Whether the models are compared on all their frames, and not on the last.
  bool compares_trajectories() const { return family_->task_shape() != family_->frame_shape(); }
  /// The numbers that one case holds while it is ranked: every model's state, and the solver's own.
  int64_t case_values() const { return case_values_; }

  const std::vector<CaseArray>& input_arrays() const { return inputs_; }
  const std::vector<CaseArray>& candidate_arrays() const { return candidates_; }
  /// Notes for the user on how the arrays were read, and the physics' own.
  const std::vector<std::string>& notes() const { return notes_; }
  /// Each model's attribute `validation_loss`, or none unless all have it.
  const std::vector<double>& validation_losses() const { return validation_losses_; }

  /// How far the data lie from the equation's solution, relative to its norm, if that is known.
  std::optional<double> discrepancy() const { return discrepancy_; }
  /// The level of the grid that the data match best, as in `ProxyOptions`, if that is known.
  std::optional<int> level() const { return level_; }

  LibraryBatch read(CaseRange range) const;
  LibraryCase read(int64_t index) const { return read({.first = index, .count = 1})[0]; }
  /// Without the predictions.
  std::vector<LibraryCase> read_inputs(CaseRange range) const;
  LibraryCase read_inputs(int64_t index) const {
    return read_inputs({.first = index, .count = 1}).front();
  }
  /// An error that a physics found in a case's inputs, with the file and the case named.
  InputError in_case(const InputError& error, int64_t index) const;

  /// SHA-256 of the models' names and of these cases' numbers. Unlike a checksum of the file, it
  /// follows links to other files, and takes time in proportion to the range alone.
  std::string checksum_of(CaseRange range) const;

 protected:
  void add_note(std::string note) { notes_.push_back(std::move(note)); }

 private:
  void read_candidate_layout(PhysicsKind kind);
  void read_input_layout(const PhysicsKind& kind);
  void read_calibration(const Settings& attributes);
  void read_validation_losses();
  void require_case_fits(double values) const;
  void note_reordering();

  std::unique_ptr<const ArrayStore> store_;
  Value settings_;
  std::unique_ptr<PhysicsFamily> family_;
  std::vector<std::string> names_;
  std::vector<CaseArray> candidates_;
  std::vector<CaseArray> inputs_;
  AxisNames axes_;
  std::vector<int64_t> shape_;  // Of every candidate: [C, prediction].
  int64_t case_values_ = 0;
  std::vector<std::string> notes_;
  std::vector<double> validation_losses_;
  std::optional<double> discrepancy_;
  std::optional<int> level_;
};

}  // namespace residua
