#pragma once

#include <cmath>

#include "core/progress.hpp"
#include "jobs/calibration/calibration.hpp"
#include "jobs/calibration/examples.hpp"

namespace residua {

/// One number or convention of a calibration, and how it came about.
struct CalibratedValue {
  enum class Status {
    fitted,
    corrected,     ///< It was given, but the examples contradict that.
    given,         ///< And kept.
    assumed,       ///< The default, since no other value fits clearly better.
    undetermined,  ///< The examples cannot tell it.
  };

  /// "duration", "inputs.viscosity", "inputs.forcing.scale", "inputs.diffusion.values[0]".
  std::string name{};
  Value value{};
  Status status = Status::fitted;
  /// By the jackknife over the examples. NaN unless it is a fitted number.
  double standard_error = NAN;
  std::string remark{};

  std::string status_name() const;
  /// "fitted, +- 0.002; where the mask is 0".
  std::string summary() const;
};

/// The relative RMS misfit under some conventions, with the numbers fitted to them.
struct ConventionTrial {
  Value conventions{};
  double misfit = 0;
};

enum class CalibrationVerdict {
  good,
  rough,  ///< The misfit is over 1%, and limits which models can be told apart.
  wrong,  ///< The equation does not describe the data.
};

struct CalibrationFit {
  Calibration calibration{};
  std::vector<CalibratedValue> values{};
  std::vector<ConventionTrial> trials{};
  /// The examples that are finite, and each one's relative distance from the default ranking's
  /// proxy when the numbers are fitted to the others.
  std::vector<int64_t> examples{};
  std::vector<double> misfits{};
  /// The RMS of those. The calibration's discrepancy adds two standard errors, and is relative to
  /// the solution with its offset.
  double misfit = 0;
  CalibrationVerdict verdict = CalibrationVerdict::good;
};

/// Fits what the examples' data set leaves unsaid. Needs a live Runtime, and at least three finite
/// examples. Throws InputError, and SolveFailure if the equation has no solution for any values.
CalibrationFit calibrate(const SolvedExamples& examples,
                         const Progress& progress = ignore_progress);

}  // namespace residua
