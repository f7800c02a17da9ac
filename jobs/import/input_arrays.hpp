#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jobs/import/import_request.hpp"
#include "jobs/import/pdebench.hpp"

namespace residua {

/// The arrays that `--inputs` names, or that are given in memory, found by the inputs that they
/// stand for. All errors are InputError.
class InputArrays {
 public:
  explicit InputArrays(const ImportRequest& request);

  const ArrayFile& file() const { return file_; }
  const Path& path() const { return file_.path; }
  /// Null unless the file is one of PDEBench's.
  const PdebenchFile* pdebench() const { return pdebench_.get(); }
  /// Whether its format has any that are checked.
  bool has_coordinates() const { return has_coordinates_; }

  /// An array, or an attribute that is a number.
  std::optional<StoredArray> find(const std::string& input) const;
  InputError missing(const std::string& input, std::string_view physics) const;
  InputError missing_coordinate(const std::string& axis) const;
  /// The arrays that are no model's and none of the `known` inputs. Throws if one looks like a
  /// misspelt input, which would otherwise change the equation in silence.
  std::vector<std::string> unused(const std::vector<std::string>& known, std::string_view physics,
                                  const ImportRequest& request) const;

 private:
  void open_file(const ImportRequest& request);
  void name_arrays(const ImportRequest& request);

  std::unique_ptr<PdebenchFile> pdebench_;
  ArrayFile file_;
  bool has_coordinates_ = false;
  std::string folder_;  // Where the file keeps its inputs: "inputs/", or "" for its root.
  std::map<std::string, std::string> array_names_;  // By input, where the two differ.
  bool suggests_calibration_;
};

}  // namespace residua
