#pragma once

#include <memory>
#include <string>
#include <vector>

#include "jobs/import/import_request.hpp"
#include "jobs/import/library_cases.hpp"
#include "jobs/import/pdebench.hpp"

namespace residua {

/// The physics and the cases of a library to be made, from the file that `--inputs` names and the
/// settings laid over it. All errors are InputError.
class LibraryInputs {
 public:
  explicit LibraryInputs(const ImportRequest& request);
  LibraryInputs(const LibraryInputs&) = delete;
  LibraryInputs& operator=(const LibraryInputs&) = delete;

  const Path& path() const { return file_.path; }
  /// Null unless the file is one of PDEBench's.
  const PdebenchFile* pdebench() const { return pdebench_.get(); }

  /// Of a candidate, starting with "case".
  const AxisNames& axes() const { return axes_; }
  bool has_time() const { return axes_[1] == "time"; }
  /// The shape of one frame, or of a stationary field.
  const std::vector<int64_t>& grid() const { return grid_; }
  /// The physics' inputs in their documented order. A built-in one's include those left out.
  const std::vector<InputLayout>& layouts() const { return layouts_; }

  /// The cases in the file, and those chosen.
  int64_t stored_cases() const { return stored_cases_; }
  const CaseStream& cases() const { return cases_; }

  /// The root attributes of a library whose models have so many frames, once every chosen case has
  /// been found well-posed with them.
  Value checked_attributes(int64_t frames) const;

  /// Notes for the user on how the file was read.
  const std::vector<std::string>& notes() const { return notes_; }

 private:
  void open_file(const ImportRequest& request);
  void lay_settings_over(const ImportRequest& request);
  void find_grid(const ImportRequest& request);
  void find_declared_grid(const ImportRequest& request);
  void take_grid(const StoredArray& stored, const StatedAxes& stated, const AxisNames& axes);
  void open_inputs(const ImportRequest& request);
  void open_input(InputLayout& layout, const ImportRequest& request);
  void choose_cases(const ImportRequest& request);
  void check_unused_arrays();

  /// Whether a problem file gives the physics.
  bool is_declared() const { return kind_.axes_from != nullptr; }
  /// The input whose shape tells the grid. Nothing if all are numbers.
  std::optional<std::string> grid_input(const ImportRequest& request) const;
  std::optional<StoredArray> find(const std::string& input) const;
  InputError missing(const std::string& input) const;
  std::unique_ptr<PhysicsFamily> make_family(const Settings& attributes, int64_t frames) const;
  CaseInputs read(int64_t index) const;

  std::unique_ptr<PdebenchFile> pdebench_;
  ArrayFile file_;
  bool has_coordinates_ = false;  // Whether its format has any that are checked.
  std::string folder_;            // Where the file keeps its inputs: "inputs/", or "" for its root.
  Value attributes_;
  Value given_;  // The settings that are attributes.
  PhysicsKind kind_{};
  AxisNames axes_;
  std::vector<int64_t> grid_;
  std::vector<InputLayout> layouts_;
  std::map<std::string, ArrangedArray> arrays_;
  CaseInputs constants_;
  int64_t stored_cases_ = 0;
  CaseStream cases_;
  std::vector<std::string> notes_;
};

}  // namespace residua
