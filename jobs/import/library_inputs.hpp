#pragma once

#include <string>
#include <vector>

#include "jobs/import/input_grid.hpp"
#include "jobs/import/library_cases.hpp"
#include "jobs/ranking/grid_change.hpp"

namespace residua {

/// The physics and the cases of a library to be made, from the file that `--inputs` names and the
/// settings laid over it. All errors are InputError.
class LibraryInputs {
 public:
  explicit LibraryInputs(const ImportRequest& request);
  LibraryInputs(const LibraryInputs&) = delete;
  LibraryInputs& operator=(const LibraryInputs&) = delete;

  const Path& path() const { return stored_.path(); }
  /// Null unless the file is one of PDEBench's.
  const PdebenchFile* pdebench() const { return stored_.pdebench(); }

  /// Of a candidate, starting with "case".
  const AxisNames& axes() const { return grid_.axes; }
  bool has_time() const { return grid_.has_time(); }
  /// The shape of one frame, or of a stationary field, on the inputs' grid.
  const std::vector<int64_t>& grid() const { return grid_.shape; }
  /// The physics' inputs in their documented order. A built-in one's include those left out.
  const std::vector<InputLayout>& layouts() const { return grid_.layouts; }
  /// Whether any input that is given varies in space.
  bool has_fields() const;
  /// Takes frames between two grids of this physics.
  GridChange grid_change(at::IntArrayRef from, at::IntArrayRef to) const {
    return {attributes_, from, to};
  }
  bool is_calibrated() const { return is_calibrated_; }
  StoredUnits solution_units() const { return solution_units_; }

  /// The cases in the file, and those chosen.
  int64_t stored_cases() const { return grid_.cases; }
  const CaseStream& cases() const { return cases_; }
  /// All chosen cases at once. Inputs in memory keep their type, and are not copied.
  InputBatch read_all() const;
  /// The same stream before any calibration, as a model was trained on them.
  CaseStream uncalibrated_cases() const;

  /// The root attributes of a library whose models have so many frames, once every chosen case has
  /// been found well-posed with them. Those of examples to calibrate on are just the ones given.
  Value checked_attributes(int64_t frames) const;

  /// Notes for the user on how the file was read.
  const std::vector<std::string>& notes() const { return notes_; }

 private:
  void lay_settings_over(const ImportRequest& request);
  void open_inputs(const ImportRequest& request);
  void open_input(InputLayout& layout, const ImportRequest& request);
  void choose_cases(const ImportRequest& request);
  void note_unused_arrays(const ImportRequest& request);
  void check_named_inputs(const ImportRequest& request) const;
  void look_for_mask();

  /// Whether a problem file gives the physics.
  bool is_declared() const { return kind_.axes_from != nullptr; }
  bool is_coordinate(const std::string& input) const;
  CaseInputs read_stored(int64_t index) const;
  CaseInputs converted(CaseInputs inputs, const std::string& place) const;
  CaseInputs read(int64_t index) const;
  void require_well_posed(const PhysicsFamily& family) const;

  InputArrays stored_;
  std::map<std::string, InputConversion> conversions_;
  StoredUnits solution_units_;
  bool is_calibrated_;
  bool is_for_calibration_;
  bool is_in_memory_;
  std::string mask_advice_;  // Empty unless an input looks like a mask.
  Value attributes_;
  Value stated_;  // Those attributes that are no stand-ins.
  Value given_;   // The settings that are attributes.
  PhysicsKind kind_{};
  InputGrid grid_;
  std::map<std::string, ArrangedArray> arrays_;
  CaseInputs constants_;
  CaseStream cases_;
  std::vector<std::string> notes_;
};

}  // namespace residua
