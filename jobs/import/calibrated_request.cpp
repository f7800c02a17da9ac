#include "jobs/import/calibrated_request.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include <format>

#include "jobs/calibration/calibration_file.hpp"

namespace residua {
namespace {

void require_same_physics(const ImportRequest& request, const Calibration& calibration) {
  const Path& file = request.calibration_file;
  if (!boost::iequals(calibration.physics, request.physics)) {
    const auto name = [](const std::string& physics) {
      return physics == "equation" ? "a problem file" : physics;
    };
    throw InputError({.file = file,
                      .place = "`physics`",
                      .cause = std::format("the calibration is for {}, not for {}",
                                           name(calibration.physics), name(request.physics)),
                      .remedy = "name the physics that was calibrated, or calibrate this one"});
  }
  const Value* problem = request.settings.find("problem");
  if (!problem || calibration.problem.empty()) return;
  if (calibration.problem == problem_digest(describe(*problem))) return;
  throw InputError({.file = file,
                    .place = "`problem`",
                    .cause = "the calibration is for another problem, or for other settings of it",
                    .remedy = "give the file, --scale and --set of `residua calibrate`, or "
                              "calibrate again; to apply it regardless, remove this line"});
}

/// A setting that overruled the calibration would leave its discrepancy standing, but untrue.
void require_agreeing_settings(const ImportRequest& request, const Calibration& calibration) {
  const auto compare = [&](const std::string& key, const Value& calibrated) {
    const Value* given = request.settings.find(key);
    if (!given || *given == calibrated) return;
    if (given->is_number() && calibrated.is_number() && given->number() == calibrated.number()) {
      return;
    }
    throw InputError({.file = request.calibration_file,
                      .place = "--set " + key,
                      .cause = std::format("is {}, but in the calibration it is {}",
                                           describe(*given), describe(calibrated)),
                      .remedy = "leave this setting out, or edit the calibration"});
  };
  for (const auto& [key, value] : calibration.settings.as<Value::Table>()) {
    if (key != "inputs") compare(key, value);
  }
  if (const Value* numbers = calibration.settings.find("inputs")) {
    for (const auto& [name, value] : numbers->as<Value::Table>()) compare("inputs." + name, value);
  }
  for (const auto& [name, conversion] : calibration.inputs) compare("inputs." + name, "an array");
}

}  // namespace

ImportRequest with_calibration(ImportRequest request) {
  if (request.calibration_file.empty() && !request.calibration) return request;
  const Calibration calibration =
      request.calibration ? *request.calibration : read_calibration(request.calibration_file);
  require_same_physics(request, calibration);
  require_agreeing_settings(request, calibration);
  request.settings = calibration.laid_over(request.settings);
  request.calibration = calibration;
  return request;
}

}  // namespace residua
