#include "solvers/tangent/timeline.hpp"

#include <format>

namespace residua {

Timeline Timeline::refined(int64_t factor) const {
  Timeline fine = *this;
  if (substeps) fine.substeps = *substeps * factor;
  fine.tolerance /= static_cast<double>(factor * factor);
  return fine;
}

AxisCoordinates Timeline::coordinates() const {
  return {.axis = "time",
          .values = stored(start + at::arange(intervals() + 1, at::kDouble) * spacing()),
          .any_origin = true,
          .remedy =
              "set `duration` to the time from the first frame to the last, and space the "
              "frames equally"};
}

std::string Timeline::description() const {
  if (is_final_only()) return std::format("the final frame only, {:.6g} after `initial`", duration);
  return std::format("{} frames, {:.6g} apart, over a duration of {:.6g}", frames, spacing(),
                     duration);
}

std::string Timeline::stepping() const {
  if (!substeps) return "with substeps chosen per case, from stability and accuracy";
  return std::format("with {} substeps {}", *substeps,
                     is_final_only() ? "over the whole duration" : "per frame interval");
}

std::vector<std::string> Timeline::notes() const {
  if (!is_final_only()) return {};
  std::vector<std::string> lines = {
      "the models give only the final frame, so their correction amounts to a direct solve from "
      "`initial`: a score is the squared error against that solve, and the raw residual is "
      "`duration` times the score, not an independent baseline"};
  if (substeps) {
    lines.push_back(
        std::format("`substeps` = {} covers the whole duration; leave it out to have "
                    "the steps chosen for accuracy",
                    *substeps));
  }
  return lines;
}

std::optional<int64_t> read_substeps(const Settings& attributes) {
  if (!attributes.has("substeps")) return std::nullopt;
  if (attributes.raw("substeps")->is<std::string>()) {
    attributes.choice("substeps", "auto", {"auto"});
    attributes.leave_out("substeps");
    return std::nullopt;
  }
  return attributes.integer("substeps", 1, {.min = 1, .max = most_steps});
}

Timeline read_timeline(const Settings& attributes, int64_t frames) {
  return {.duration = attributes.number("duration", 1, positive),
          .frames = frames,
          .substeps = read_substeps(attributes)};
}

}  // namespace residua
