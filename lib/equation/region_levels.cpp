#include <algorithm>
#include <format>

#include "equation/coordinate_function.hpp"
#include "equation/domain.hpp"
#include "equation/parser.hpp"
#include "geometry/solid.hpp"

namespace residua {
namespace {

/// Each plane of a shape cuts the whole domain into further cells, among which regions are sought.
constexpr std::size_t most_half_spaces = 8;

/// `Geometry::region_level`, for regions that no short formula gives.
class RegionDistance : public CoordinateFunction {
 public:
  RegionDistance(std::shared_ptr<const Geometry> geometry, int region)
      : geometry_(std::move(geometry)), region_(region) {}

  std::string name() const override { return "distance_to_" + geometry_->region_names()[region_]; }
  std::string identity() const override { return name() + " in " + geometry_->identity(); }
  std::vector<int> axes() const override { return geometry_->frame().axes; }
  bool vanishes(const MultiIndex& orders) const override { return total_order(orders) > 1; }

  Tensor values(const Tensor& points, const MultiIndex& orders) const override {
    if (vanishes(orders)) return at::zeros({points.size(0)}, at::kDouble);
    const auto [levels, slopes] =
        geometry_->region_level(geometry_->coordinates_of(points), region_);
    for (int k = 0; k < geometry_->dimension(); ++k) {
      if (orders[geometry_->frame().axes[k]] > 0) return slopes.select(1, k);
    }
    return levels;
  }

  std::pair<double, double> bounds(std::span<const double> lower, std::span<const double> upper,
                                   const MultiIndex& orders) const override {
    if (vanishes(orders)) return {0, 0};
    if (total_order(orders) == 1) return {-1, 1};
    Vec3 middle;
    Vec3 widths;
    for (int k = 0; k < geometry_->dimension(); ++k) {
      const int axis = geometry_->frame().axes[k];
      middle[k] = (lower[axis] + upper[axis]) / 2;
      widths[k] = upper[axis] - lower[axis];
    }
    const Tensor point = rows_from({middle}, geometry_->dimension());
    const auto level = geometry_->region_level(point, region_).first.item<double>();
    return {level - norm(widths) / 2, level + norm(widths) / 2};
  }

 private:
  std::shared_ptr<const Geometry> geometry_;
  int region_;
};

/// direction . (x - origin)
Expression component_along(const Vec3& direction, const Vec3& origin, const Frame& frame) {
  Expression sum;
  for (int k = 0; k < frame.dimension(); ++k) {
    if (std::abs(direction[k]) < 1e-15) continue;
    sum = sum + direction[k] * (Expression::coordinate(frame.axes[k]) - origin[k]);
  }
  return sum;
}

/// Whether the domain's boundary, where it runs along a solid, has that solid on its inner side.
bool is_lined_by(const Geometry& geometry, int region) {
  const Mesh& mesh = geometry.base_mesh();
  const Tensor cells = mesh.facet_cells.take(mesh.part_facets[2 * geometry.dimension() + region]);
  return 2 * at::isin(cells, mesh.region_cells[region]).sum().item<int64_t>() > cells.size(0);
}

/// Negative within each of a solid's surfaces. Those that bound the domain are moved a little out
/// of it, so that rounding does not decide which material a point of the boundary has.
std::vector<Expression> surface_levels(const Geometry& geometry, int region) {
  const Frame& frame = geometry.frame();
  const Solid& solid = geometry.solids().solids[region + 1];
  const bool bounds = geometry.boundary_measure({2 * geometry.dimension() + region}) > 0;
  const double shift =
      !bounds ? 0 : (is_lined_by(geometry, region) ? 1e-12 : -1e-12) * frame.extent();
  std::vector<Expression> levels;
  if (const std::optional<Quadric>& quadric = solid.quadric) {
    Expression squares;
    for (std::size_t k = 0; k < quadric->axes.size(); ++k) {
      const Expression along = component_along(quadric->axes[k], quadric->centre, frame);
      squares = squares + power(along, 2) / std::pow(quadric->radii[k] + shift, 2);
    }
    levels.push_back(squares - 1);
  }
  const Tensor& nodes = geometry.base_mesh().nodes;
  for (const HalfSpace& half : solid.half_spaces) {
    const auto reach =
        nodes.mv(rows_from({half.normal}, frame.dimension())[0]).max().item<double>();
    if (!solid.quadric && reach < half.offset + frame.rounding()) continue;  // It cuts nothing off.
    levels.push_back(component_along(half.normal, {}, frame) - (half.offset + shift));
  }
  return levels;
}

}  // namespace

Expression region_level(const std::string& name, const std::shared_ptr<const Geometry>& geometry) {
  const std::vector<std::string> known =
      geometry ? geometry->region_names() : std::vector<std::string>();
  const auto region = static_cast<int>(std::ranges::find(known, name) - known.begin());
  if (region == std::ssize(known)) {
    throw ExpressionError("`" + name + "` is no shape, and no physical group of a mesh's cells",
                          known.empty() ? "give it in [shapes]" : suggest(name, known));
  }
  const Mesh& mesh = geometry->base_mesh();
  const int64_t cells = mesh.region_cells[region].size(0);
  if (cells == 0 || cells == mesh.cells.size(0)) return cells == 0 ? 1 : -1;
  const Solid* solid = geometry->is_given_mesh() ? nullptr : &geometry->solids().solids[region + 1];
  if (!solid || (!solid->quadric && solid->half_spaces.empty()) ||
      solid->half_spaces.size() > most_half_spaces) {
    return Expression::of(std::make_shared<const RegionDistance>(geometry, region));
  }
  const std::vector<Expression> levels = surface_levels(*geometry, region);
  if (levels.size() == 1) return levels.front();
  Expression is_inside = 1;
  for (const Expression& level : levels) is_inside = is_inside * where_less(level, 0, 1, 0);
  return 0.5 - is_inside;
}

}  // namespace residua
