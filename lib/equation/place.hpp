#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "equation/problem.hpp"
#include "equation/program.hpp"

namespace residua {

/// Where a family holds: in a problem's domain or on some of its sides, and there perhaps only in
/// part. Its points are made from points of the box of the axes, however those are drawn: even ones
/// become even in measure, with an equal share for each side. Tensors are float64 on the CPU.
class Place {
 public:
  Place(std::vector<Axis> axes, std::shared_ptr<const Geometry> geometry, std::vector<Side> sides);
  explicit Place(const Problem& problem, std::vector<Side> sides = {},
                 const std::optional<Expression>& where = {});
  Place(const Problem& problem, const Family& family)
      : Place(problem, family.sides, family.where) {}

  /// The same over other intervals of the axes that its geometry does not span.
  Place within(std::vector<Axis> axes) const;

  const std::vector<Axis>& axes() const { return axes_; }
  const std::vector<Side>& sides() const { return sides_; }
  const Geometry* geometry() const { return geometry_.get(); }
  bool has_where() const { return where_.has_value(); }
  /// Whether it is the box, or whole faces of it.
  bool is_box() const { return !geometry_ && !where_; }
  /// Whether it lies on the boundary of a geometry.
  bool is_on_parts() const { return !parts_.empty(); }

  /// The faces of the box on which points are to be drawn for it.
  std::vector<Side> faces() const;
  /// Such points, moved into the geometry or onto its sides. Shapes: [n, axes] -> [n, axes].
  Tensor mapped(const Tensor& points) const;
  /// Which of those its `where` admits. Shapes: [n, axes] -> [n], bool.
  Tensor admits(const Tensor& points) const;
  /// Whether its `where` admits none of many.
  bool is_empty() const;

  /// So many points of the box, on `faces`, and others for each attempt.
  using Draw = std::function<Tensor(int64_t count, int attempt)>;
  /// `count` of its points, in the order drawn. If it is empty, they ignore its `where`.
  Tensor filled(int64_t count, const Draw& draw) const;
  /// As `probe_points`.
  Tensor probes(int64_t count = 1024) const;

 private:
  std::vector<Axis> axes_;
  std::shared_ptr<const Geometry> geometry_;
  std::vector<Side> sides_;
  std::vector<int> parts_;
  std::optional<Program> where_;
};

/// Fixed points that fill a problem's domain evenly, or some of its sides, or where a family holds.
inline Tensor probe_points(const Problem& problem, const std::vector<Side>& sides = {}) {
  return Place(problem, sides).probes();
}
inline Tensor probe_points(const Family& family, const Problem& problem) {
  return Place(problem, family).probes();
}

/// With those on the boundary of a geometry, if there is one, moved just inside it.
/// Shapes: [n, axes] -> [n, axes].
Tensor moved_inside(const Geometry* geometry, const Tensor& points);

}  // namespace residua
