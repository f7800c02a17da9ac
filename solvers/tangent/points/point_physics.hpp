#pragma once

#include "solvers/tangent/points/point_case.hpp"

namespace residua {

/// The case's correction is a direct solve. Its defect is that of the equations and conditions as
/// written, by slopes between neighbouring points and frames.
std::unique_ptr<Physics> point_physics(PointCase posed);

}  // namespace residua
