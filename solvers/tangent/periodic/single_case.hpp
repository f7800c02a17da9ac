#pragma once

#include "solvers/tangent/periodic/model.hpp"
#include "solvers/tangent/shooting.hpp"

namespace residua {

/// One case with the library's own steps, on `refinement` times the task grid's points: RK4 with an
/// integrating factor on a PeriodicSystem. Its frames hold the form's components, and the fields of
/// its constraints too if the library stores any. Throws InputError.
SteppedCase stepped_case(const std::shared_ptr<const PeriodicModel>& model,
                         const CaseInputs& inputs, int64_t refinement);

}  // namespace residua
