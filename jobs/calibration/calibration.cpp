#include "jobs/calibration/calibration.hpp"

#include <algorithm>
#include <format>

#include "io/digest.hpp"
#include "io/json.hpp"
#include "jobs/import/problem_text.hpp"
#include "solvers/tangent/equation/declared_problem.hpp"

namespace residua {

std::optional<std::array<double, 2>> mask_labels(const Tensor& fields) {
  if (fields.dim() < 2) return std::nullopt;
  const Tensor is_low = (fields == fields.min()).flatten(1);
  const Tensor is_high = (fields == fields.max()).flatten(1);
  if (!(is_low ^ is_high).all().item<bool>()) return std::nullopt;
  if (!(is_low.any(1) & is_high.any(1)).any().item<bool>()) return std::nullopt;
  return std::array{fields.min().item<double>(), fields.max().item<double>()};
}

Tensor InputConversion::to_physical(const Tensor& stored) const {
  if (!mask) return units.to_physical(stored);
  const auto [first, second] = mask->labels;
  // A label may have been rounded to single precision.
  const double tolerance = 1e-6 * std::max(std::abs(first), std::abs(second));
  const Tensor is_first = (stored - first).abs() <= tolerance;
  const Tensor is_second = (stored - second).abs() <= tolerance;
  const Tensor others = stored.masked_select(~(is_first | is_second) & stored.isfinite());
  if (others.numel() > 0) {
    throw InputError({.cause = std::format("holds {:g}, but was calibrated as a mask of {:g} and "
                                           "{:g}",
                                           others[0].item<double>(), first, second),
                      .remedy = "calibrate on examples that are stored like these cases"});
  }
  return stored.masked_fill(is_first, mask->values[0]).masked_fill(is_second, mask->values[1]);
}

Value Calibration::laid_over(Value given) const {
  given.merge(settings);
  const Value* text = given.find("problem");
  if (text && settings.find("duration")) {
    const double duration = Settings(settings).number("duration", 1, positive);
    given["problem"] = with_duration(describe(*text), duration);
  }
  return given;
}

Value Calibration::library_attributes(at::IntArrayRef input_points,
                                      std::vector<std::string>& notes) const {
  Value attributes = Value::Table{};
  if (solution.scale != 1) attributes["truth_scale"] = solution.scale;
  if (solution.offset != 0) attributes["truth_offset"] = solution.offset;
  if (solution != StoredUnits()) {
    notes.push_back(std::format(
        "the predictions are stored as {:g} times theirs{}, and `--truth` is converted likewise",
        solution.scale, solution.offset == 0 ? "" : std::format(" plus {:g}", solution.offset)));
  }

  const bool is_same_grid = points.empty() || input_points == points;
  if (refinement && is_same_grid) attributes["refinement"] = *refinement;
  if (!discrepancy) return attributes;
  // A grid's part of the discrepancy may fall as slowly as its spacing, and other parts not at all.
  double growth = 1;
  for (std::size_t a = 0; a < std::min(points.size(), input_points.size()); ++a) {
    growth =
        std::max(growth, static_cast<double>(points[a]) / static_cast<double>(input_points[a]));
  }
  attributes["discrepancy"] = *discrepancy * growth;
  if (!is_same_grid) {
    notes.push_back(std::format(
        "the calibration was made on {} points, and these inputs have {}, so its `refinement` is "
        "not used and its discrepancy is taken as {:.3g}; calibrate on this grid to measure them",
        describe(at::IntArrayRef(points)), describe(input_points), *discrepancy * growth));
  }
  return attributes;
}

std::string problem_digest(const std::string& text) {
  return Digest().add(to_json(parse_posed_part(text, ""))).hex().substr(0, 16);
}

}  // namespace residua
