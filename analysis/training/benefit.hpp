#pragma once
// What an arm gains and what it costs. Each table has a row for each arm and each value of the axes
// `by`, which averages the configurations that have that value.

#include "analysis/training/pairs.hpp"

namespace residua {

/// `groups`: the ratios of error and of time per step, and how many improve, match or degrade.
Table group_table(const ArmComparison& comparison, const AxisNames& by);

/// `gate_groups`: the shares of the arm's steps that were triggered and accepted.
Table gate_group_table(const ArmComparison& comparison, const AxisNames& by);

/// `wins`: the shares of grid points and of time slices at which the arm is the more accurate. The
/// study must have asked for `pointwise`.
Table win_table(const ArmComparison& comparison, const AxisNames& by);

/// `equal_time`: the ratio of errors at equal steps, at a common time, and against the stretched
/// baseline. The study must have asked for `equal_time`.
Table equal_time_table(const ArmComparison& comparison, const AxisNames& by);

}  // namespace residua
