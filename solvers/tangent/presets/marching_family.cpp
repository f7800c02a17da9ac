#include "solvers/tangent/presets/marching_family.hpp"

#include "solvers/discretization/transfer.hpp"

namespace residua {

MarchingFamily::MarchingFamily(const Settings& attributes, at::IntArrayRef prediction,
                               int64_t fields)
    : time_(read_timeline(attributes, prediction[0])),
      models_(even_grid({prediction[1]}, {attributes.number("length", 1, positive)},
                        PointLayout::periodic)),
      grid_(models_.with_shape(
          {attributes.integer("task_points", prediction[1],
                              {.min = static_cast<double>(prediction[1]), .max = 1 << 20})})),
      fields_(fields) {}

SteppedCase MarchingFamily::stepped(const CaseInputs& inputs, int64_t refinement) const {
  const BoxGrid fine = grid_.refined(refinement);
  const Tensor initial = transfer(inputs.at("initial"), models_, fine);
  return {.map = map(inputs, fine, initial, refinement),
          .initial = initial,
          .weights = (fields_ > 0 ? fine.weights(fields_) : fine.weights()).contiguous(),
          .lift = [from = models_, fine](const Tensor& w) { return transfer(w, from, fine, 1); }};
}

std::unique_ptr<Physics> MarchingFamily::pose(const CaseInputs& inputs) const {
  return std::make_unique<Shooting>(time_, stepped(inputs, 1));
}

Tensor MarchingFamily::solve(const CaseInputs& inputs, int64_t refinement) const {
  const Shooting fine(time_, stepped(inputs, refinement));
  return transfer(fine.solution(), grid_.refined(refinement), grid_, 1);
}

Tensor MarchingFamily::truncate(const Tensor& state) const {
  return transfer(time_.stored(state), grid_, models_, 1);
}

std::vector<AxisCoordinates> MarchingFamily::coordinates() const {
  std::vector<AxisCoordinates> axes = {time_.coordinates()};
  for (const GridLine& line : models_.lines) {
    const std::string name = axes.size() == 1 ? "x" : "y";
    axes.push_back({.axis = name,
                    .values = line.coordinates(),
                    .any_origin = true,
                    .remedy = line.is_periodic()
                                  ? "set `length" + (models_.lines.size() > 1 ? "_" + name : "") +
                                        "` to the period, and store equally spaced points without "
                                        "repeating the end point"
                                  : "set `length_" + name +
                                        "` to the number of cells times their width, and "
                                        "store values at the centres of equal cells"});
  }
  return axes;
}

std::string MarchingFamily::describe_period() const {
  std::vector<std::string> lengths;
  std::vector<std::string> points;
  for (const GridLine& line : grid_.lines) {
    lengths.push_back(std::format("{:.6g}", line.length()));
    points.push_back(std::to_string(line.points));
  }
  return std::format("{} on a period of {}{}", models_.description(), join(lengths, " x "),
                     grid_ == models_ ? "" : ", lifted to " + join(points, " x "));
}

}  // namespace residua
