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

/// The same with further columns, of which at least one must be there. Where such a column is
/// absent, or its cell is empty or says so (NaN, NA, N/A, #N/A, null, -), the entry is NaN.
/// Shape: [rows, names + optional].
Tensor read_csv_columns(const Path& path, const std::vector<std::string>& names,
                        const std::vector<std::string>& optional);

/// Writes atomically, with as many digits as read back exactly. Shape of `rows`: [any, header].
void write_csv(const Path& path, const std::vector<std::string>& header, const Tensor& rows);

}  // namespace residua
