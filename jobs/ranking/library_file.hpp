#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/hdf5_reader.hpp"
#include "solvers/tangent/family.hpp"

namespace residua {

/// Consecutive cases of a library.
struct CaseRange {
  int64_t first = 0;
  int64_t count = 0;

  int64_t end() const { return first + count; }
};

/// One input with every model's prediction for it, in float64.
struct LibraryCase {
  CaseInputs inputs{};
  Tensor predictions{};  ///< Shape: [N, prediction].
  /// The datasets that hold NaN or an infinity in this case.
  std::vector<std::string> non_finite{};
};

/// The candidates' states w_i. Shape: [N, state].
Tensor lifted_states(const Physics& physics, const LibraryCase& read);

/// A library file, version 1: the inputs of C cases and N models' predictions, with no solution.
/// Cases are read one at a time. Nothing is broadcast or guessed; all errors are InputError.
class LibraryFile {
 public:
  /// Checks the attributes, and every dataset's shape.
  explicit LibraryFile(const Path& path);

  /// Checks that every case is well-posed, without reading predictions.
  void check_inputs() const;

  const Path& path() const { return file_.path(); }
  /// `physics` and its settings, with defaults filled in.
  const Value& settings() const { return settings_; }
  const PhysicsFamily& family() const { return *family_; }
  /// In bytewise order, which is the order of every model axis.
  const std::vector<std::string>& candidate_names() const { return names_; }
  CaseRange all_cases() const { return {.count = shape_.front()}; }

  LibraryCase read(int64_t index) const;

  /// SHA-256 of the models' names and of these cases' numbers. Unlike a checksum of the file, it
  /// follows links to other files, and takes time in proportion to the range alone.
  std::string checksum_of(CaseRange range) const;

 private:
  void read_candidate_layout(const PhysicsKind& kind);
  void read_input_layout(const PhysicsKind& kind);
  LibraryCase read_inputs(int64_t index) const;
  Tensor read_entry(const std::string& dataset, int64_t index, LibraryCase& into) const;

  Hdf5Reader file_;
  Value settings_;
  std::unique_ptr<PhysicsFamily> family_;
  std::vector<std::string> names_;
  std::vector<std::string> input_names_;
  std::vector<int64_t> shape_;  // Of every candidate: [C, prediction].
};

}  // namespace residua
