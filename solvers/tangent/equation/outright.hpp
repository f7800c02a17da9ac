#pragma once
// Cases that have no defect on the task grid to linearise: those with shocks, a constraint, a free
// constant, or a flux that jumps. Their correction is a direct solve.

#include <optional>

#include "solvers/tangent/equation/formed_case.hpp"

namespace residua {

/// Nothing for any other case. Throws InputError.
std::optional<FormedCase> outright_case(const CaseForms& forms, const CaseInputs& inputs);

/// As `PhysicsFamily::solve`, for a refinement that is a power of two.
Tensor solve_outright(const FormedCase& formed, int64_t refinement);

/// Its defect is that of the equations and conditions as written, by differences of the frames. It
/// takes any case, and an outline too.
std::unique_ptr<Physics> pose_outright(FormedCase formed);

/// What `PhysicsFamily::description` should add for the problem as written.
std::vector<std::string> describe_outright(const CaseForms& forms);

}  // namespace residua
