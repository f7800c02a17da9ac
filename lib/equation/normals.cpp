// Until its sides are known, a component of the normal stands in an expression as a field of its
// own, so that the product rule reaches it.

#include <algorithm>
#include <format>

#include "equation/coordinate_function.hpp"
#include "equation/domain.hpp"
#include "equation/parser.hpp"

namespace residua {
namespace {

constexpr int first_normal_field = 1'000'000;

/// A component of the outward normal at the nearest point of some parts of a boundary.
class BoundaryNormal : public CoordinateFunction {
 public:
  BoundaryNormal(std::shared_ptr<const Geometry> geometry, std::vector<int> parts, int component)
      : geometry_(std::move(geometry)), parts_(std::move(parts)), component_(component) {}

  std::string name() const override { return "normal_" + geometry_->frame().names[component_]; }
  std::string identity() const override {
    std::string text = name();
    for (const int part : parts_) text += std::format(" {}", part);
    return text + " of " + geometry_->identity();
  }
  std::vector<int> axes() const override { return geometry_->frame().axes; }

  Tensor values(const Tensor& points, const MultiIndex& orders) const override {
    for (const int axis : axes()) {
      if (orders[axis] == 0) continue;
      // Central differences, which give the curvature.
      const double step = 1e-5 * geometry_->frame().extent();
      MultiIndex lower = orders;
      --lower[axis];
      const Tensor shift = step * at::eye(points.size(1), at::kDouble)[axis];
      return (values(points + shift, lower) - values(points - shift, lower)) / (2 * step);
    }
    return geometry_->normals(geometry_->coordinates_of(points), parts_).select(1, component_);
  }

  /// Its slopes count as zero, since it is no datum whose features need resolving.
  std::pair<double, double> bounds(std::span<const double> /*lower*/,
                                   std::span<const double> /*upper*/,
                                   const MultiIndex& orders) const override {
    return total_order(orders) == 0 ? std::pair(-1.0, 1.0) : std::pair(0.0, 0.0);
  }

 private:
  std::shared_ptr<const Geometry> geometry_;
  std::vector<int> parts_;
  int component_;
};

/// That of the nearest of some faces of a box.
Expression normal_of_faces(int axis, const std::vector<Side>& faces, const Problem& problem) {
  Expression normal;
  Expression least;
  for (const Side& face : faces) {
    const Axis& across = problem.axes[face.axis];
    const Expression x = Expression::coordinate(face.axis);
    const Expression distance = face.at_max ? across.max - x : x - across.min;
    const double own = face.axis != axis ? 0 : face.at_max ? 1 : -1;
    const bool is_first = &face == &faces.front();
    normal = is_first ? own : where_less(distance, least, own, normal);
    least = is_first ? distance : where_less(distance, least, distance, least);
  }
  return normal;
}

Expression normal_on(int axis, const std::vector<Side>& sides, const Problem& problem) {
  if (!problem.geometry || (sides.size() == 1 && !sides[0].part)) {
    return normal_of_faces(axis, sides, problem);
  }
  std::vector<int> parts;
  for (const Side& side : sides) {
    const std::optional<int> part = part_of(side, *problem.geometry);
    if (!part) return normal_of_faces(axis, sides, problem);
    parts.push_back(*part);
  }
  const std::vector<int>& axes = problem.geometry->frame().axes;
  const auto component = static_cast<int>(std::ranges::find(axes, axis) - axes.begin());
  if (component == std::ssize(axes)) return 0;
  return Expression::of(std::make_shared<const BoundaryNormal>(problem.geometry, parts, component));
}

}  // namespace

Expression normal_along(int axis) {
  return Expression::of(Derivative{.field = first_normal_field + axis});
}

bool names_normals(const Expression& expression) {
  const std::vector<Derivative> named = expression.derivatives();
  return !named.empty() && named.back().field >= first_normal_field;
}

Expression with_normals(const Expression& expression, const std::vector<Side>& sides,
                        const Problem& problem) {
  if (!names_normals(expression)) return expression;
  const auto is_in_time = [&](const Side& side) { return side.axis == 0 && problem.has_time(); };
  if (sides.empty() || std::ranges::any_of(sides, is_in_time)) {
    throw ExpressionError("`dn` and the normal have a meaning only on a side in space",
                          "use them in a [[boundary]], or in an integral over a side");
  }
  std::map<Derivative, Expression> normals;
  for (const Derivative& d : expression.derivatives()) {
    if (d.field < first_normal_field) continue;
    normals[d] = normal_on(d.field - first_normal_field, sides, problem).along(d.orders);
  }
  return expression.substituted(normals);
}

}  // namespace residua
