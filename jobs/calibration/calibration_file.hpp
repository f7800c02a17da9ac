#pragma once
// A calibration as a TOML file that people read and edit.

#include "io/output_path.hpp"
#include "jobs/calibration/calibrate.hpp"

namespace residua {

/// Throws InputError.
Calibration read_calibration(const Path& path);

/// With each value's standard error and origin in a comment. `examples` says what it was fitted to.
std::string calibration_text(const CalibrationFit& fit, const std::string& examples);

}  // namespace residua
