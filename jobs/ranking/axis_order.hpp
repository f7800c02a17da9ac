#pragma once

#include <string>
#include <vector>

#include "jobs/ranking/case_array.hpp"

namespace residua {

/// A dimension's label, or else the name of its scale. It may be empty.
std::string label_of(const Hdf5Dimension& dimension);

/// Where each of `axes` is stored, given the axis that each stored one is said to be, if any.
/// Nothing if that leaves no order, or several.
std::vector<int64_t> settle_order(const AxisNames& said, const AxisNames& axes);

}  // namespace residua
