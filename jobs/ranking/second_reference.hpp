#pragma once
// The references of Burgers and Sine-Gordon come from the ranking's own integrators, so a fault
// would be common to a ranking and its judge. This solves their cases by a second method: PETSc's
// adaptive, partly implicit TS, on Fourier collocation without dealiasing.

#include "core/value.hpp"
#include "rank/physics.hpp"

namespace residua {

/// Whether a library with these attributes has a second method.
bool has_second_reference(const Value& attributes);

/// The last frame, on the task grid. Shape: [points, fields]. Needs a live Runtime. Throws
/// SolveFailure.
Tensor second_reference(const Value& attributes, const CaseInputs& inputs, int64_t task_points);

}  // namespace residua
