#pragma once

#include <string>
#include <vector>

#include "jobs/calibration/calibrate.hpp"
#include "jobs/import/import_examples.hpp"

namespace residua {

/// What `calibrate` prints on stdout, with and without --json. `examples` says where they are from.
Value calibration_json(const CalibrationFit& fit, const ImportedExamples& imported);
std::string calibration_report(const CalibrationFit& fit, const ImportedExamples& imported,
                               const std::string& examples);

/// One for each given value that the examples overruled.
std::vector<std::string> warnings_of(const CalibrationFit& fit);

inline constexpr const char* wrong_equation_message =
    "the equation does not fit the examples\n"
    "  fix: check the physics, which array is which input, the order of axes, fields and cases, "
    "and that any input which varies in space, such as a forcing, is given";

}  // namespace residua
