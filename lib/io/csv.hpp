#pragma once

#include <string>
#include <vector>

#include "core/tensor.hpp"
#include "io/files.hpp"

namespace residua {

/// The numeric columns `names` of a CSV as people save it; other columns are ignored. Every number
/// is finite, and there is at least one row. Throws InputError, with the line.
/// Shape: [rows, names], float64.
Tensor read_csv_columns(const Path& path, const std::vector<std::string>& names);

/// Writes atomically, with as many digits as read back exactly. Shape of `rows`: [any, header].
void write_csv(const Path& path, const std::vector<std::string>& header, const Tensor& rows);

}  // namespace residua
