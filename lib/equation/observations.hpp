#pragma once

#include <string>
#include <vector>

#include "equation/problem.hpp"

namespace residua {

/// How far outside the domain an observation may lie, as a share of the axis: 6.2832 is 2 pi.
inline constexpr double observation_rounding = 1e-4;

/// "data_u", for the field u of the entry named "data".
std::string data_family_name(const std::string& entry, const std::string& field);

/// A family for each field that has a number in `rows`, which an ObservationReader gave. Throws
/// InputError, placed at the entry, if there is none, or if an observation is outside the domain.
std::vector<Family> data_families(const Settings& entry, const std::string& name,
                                  const Tensor& rows, const Problem& problem);

}  // namespace residua
