#pragma once

#include "equation/probe.hpp"
#include "io/solution_file.hpp"

namespace residua {

/// A finite-element solution at any points of its domain, with derivatives up to second order in
/// space. Between the times of its grid it is interpolated. Needs no Runtime.
///
/// The result throws InputError for a higher derivative, or where those times are too far apart.
FieldValues element_fields(const Problem& problem, const GridSolution& solution);

}  // namespace residua
