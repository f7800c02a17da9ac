#pragma once

#include <string>
#include <vector>

#include "equation/problem.hpp"
#include "equation/scope.hpp"

namespace residua {

/// How far outside the domain an observation may lie, as a share of the axis: 6.2832 is 2 pi.
inline constexpr double observation_rounding = 1e-4;

/// "data_u", for the column u of the entry named "data".
std::string data_family_name(const std::string& entry, const std::string& column);

/// The file's notes, with one that names its unused columns. Throws InputError, placed at the
/// entry, if one of these looks like an observation: ux or du/dx, or v_measured where v has none.
std::vector<std::string> review_columns(const Settings& entry, const ObservedColumns& columns,
                                        Scope& scope);

/// A family for each column that has a number. Throws InputError, placed at the entry, if there is
/// none, or if an observation is outside the domain.
std::vector<Family> data_families(const Settings& entry, const std::string& name,
                                  const ObservedColumns& columns, Scope& scope,
                                  const Problem& problem);

}  // namespace residua
