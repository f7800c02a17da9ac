#include "solvers/discretization/grid.hpp"

#include <algorithm>
#include <cmath>
#include <format>

namespace residua {

double GridLine::position(int64_t i) const {
  if (!places.empty()) return (places[i] - min) / spacing();
  return static_cast<double>(i) + (layout == PointLayout::centres ? 0.5 : 0);
}

std::pair<int64_t, int64_t> GridLine::piece_of(int64_t i) const {
  const auto next = std::ranges::upper_bound(breaks, i);
  return {next == breaks.begin() ? 0 : next[-1], next == breaks.end() ? points : *next};
}

Tensor GridLine::coordinates() const {
  std::vector<double> values = places;
  for (int64_t i = std::ssize(values); i < points; ++i) {
    values.push_back(std::lerp(min, max, position(i) / static_cast<double>(cells())));
  }
  return at::tensor(values, at::kDouble);
}

Tensor GridLine::weights() const {
  if (!places.empty()) {
    const Tensor widths = at::constant_pad_nd(coordinates().diff(), {1, 1});
    return (widths.slice(0, 1) + widths.slice(0, 0, -1)) / 2;
  }
  std::vector<double> values(points, spacing());
  if (layout == PointLayout::nodes || layout == PointLayout::open) values.front() /= 2;
  if (layout == PointLayout::nodes) values.back() /= 2;
  return at::tensor(values, at::kDouble);
}

std::vector<int64_t> BoxGrid::shape() const {
  std::vector<int64_t> extents;
  extents.reserve(lines.size() + 1);
  for (const GridLine& line : lines) extents.push_back(line.points);
  return extents;
}

std::vector<int64_t> BoxGrid::shape(int64_t fields) const {
  std::vector<int64_t> extents = shape();
  extents.push_back(fields);
  return extents;
}

BoxGrid BoxGrid::with_shape(at::IntArrayRef points) const {
  BoxGrid other = *this;
  for (std::size_t a = 0; a < lines.size(); ++a) other.lines[a].points = points[a];
  return other;
}

BoxGrid BoxGrid::refined(int64_t factor) const {
  BoxGrid fine = *this;
  for (GridLine& line : fine.lines) line.points += (factor - 1) * line.cells();
  return fine;
}

Tensor BoxGrid::points(int64_t leading) const {
  std::vector<Tensor> coordinates(leading, at::zeros({1}, at::kDouble));
  for (const GridLine& line : lines) coordinates.push_back(line.coordinates());
  return grid_points(coordinates).t().contiguous().t();
}

Tensor BoxGrid::weights() const {
  Tensor product = at::ones({}, at::kDouble);
  for (const GridLine& line : lines) product = product.unsqueeze(-1) * line.weights();
  return product;
}

std::string BoxGrid::description() const {
  std::vector<std::string> counts;
  std::vector<std::string> lengths;
  for (const GridLine& line : lines) {
    counts.push_back(std::to_string(line.points));
    lengths.push_back(std::format("{:.6g}", line.length()));
  }
  if (lines.empty() || lines[0].layout != PointLayout::centres) {
    return join(counts, " x ") + " points";
  }
  return std::format("{} cells on a {} of {}", join(counts, " x "),
                     lines.size() == 1 ? "length" : "rectangle", join(lengths, " x "));
}

BoxGrid even_grid(at::IntArrayRef shape, const std::vector<double>& lengths, PointLayout layout) {
  BoxGrid grid;
  for (std::size_t a = 0; a < shape.size(); ++a) {
    grid.lines.push_back({.max = lengths[a], .points = shape[a], .layout = layout});
  }
  return grid;
}

BoxGrid grid_over(std::span<const Axis> axes, at::IntArrayRef shape) {
  BoxGrid grid;
  for (const Axis& axis : axes) {
    grid.lines.push_back({axis.min, axis.max, shape[grid.lines.size()],
                          axis.periodic ? PointLayout::periodic : PointLayout::nodes});
  }
  return grid;
}

BoxGrid grid_of_cells(std::span<const Axis> axes, int64_t cells) {
  std::vector<int64_t> shape;
  for (const Axis& axis : axes) shape.push_back(cells + (axis.periodic ? 0 : 1));
  return grid_over(axes, shape);
}

std::span<const Axis> space_axes(const Problem& problem) {
  return std::span(problem.axes).subspan(problem.has_time() ? 1 : 0);
}

}  // namespace residua
