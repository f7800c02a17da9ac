#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/tensor.hpp"
#include "io/files.hpp"

namespace residua {

/// The columns to read from a table of points.
struct ColumnRequest {
  std::vector<std::string> axes{};
  std::vector<std::string> fields{};
  /// Whether one column beyond the axes is enough, and its cells may be empty or say so (NaN, NA,
  /// N/A, #N/A, null, -). The entry is then NaN.
  bool allows_gaps = false;
  /// Which further names to read, if any.
  std::function<bool(const std::string& name)> accepts{};
  /// Of columns such as "u @ Re=100", only those at these values are read.
  std::map<std::string, double> parameters{};
};

struct ColumnTable {
  /// The request's axes and fields, and then the further names that were found.
  std::vector<std::string> names{};
  /// At least one row, of finite numbers but for gaps. Shape: [rows, names], float64.
  Tensor rows{};
  /// What heads the file's other columns.
  std::vector<std::string> unused{};
  /// Its units, and rows that were left out. Each is a sentence that names the file.
  std::vector<std::string> notes{};
};

/// A table as people save it, or as COMSOL exports it. With a column for each time, as in
/// "u (1) @ t=0.1", each row of the file gives one for each time. Throws InputError, with the line.
ColumnTable read_csv(const Path& path, const ColumnRequest& request);

/// Writes atomically, with as many digits as read back exactly. Shape of `rows`: [any, header].
void write_csv(const Path& path, const std::vector<std::string>& header, const Tensor& rows);

/// Adds rows to such a file, which is then best the temporary of an AtomicFile.
void append_csv(const Path& path, const Tensor& rows);

}  // namespace residua
