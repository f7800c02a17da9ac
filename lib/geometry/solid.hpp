#pragma once
// The shapes from which domains are made, and their Boolean combinations.

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "geometry/vec3.hpp"

namespace residua {

/// The points p with sum_k ((p - centre) . axes_k / radii_k)^2 <= 1, for orthonormal axes.
struct Quadric {
  Vec3 centre{};
  std::vector<Vec3> axes{};
  std::vector<double> radii{};

  /// The signed distance to first order, negative inside.
  double level(const Vec3& p) const;
  /// Outwards, of length 1.
  Vec3 normal(const Vec3& p) const;
  /// A point of its surface, which is the nearest one to first order.
  Vec3 projected(Vec3 p) const;
};

/// The points p with normal . p <= offset, for a normal of length 1.
struct HalfSpace {
  Vec3 normal{};
  double offset = 0;
};

/// A shape: the intersection of its quadric and its half-spaces, or else a polygon that is not
/// convex.
struct Solid {
  enum class Kind { box, ellipse, polygon, ball, cylinder };

  static Solid box(const Vec3& lower, const Vec3& upper, int dimension);
  /// The first radius lies at `angle` to the first axis, anticlockwise.
  static Solid ellipse(const Vec3& centre, double first, double second, double angle);
  /// Of either orientation. Its edges must not cross.
  static Solid polygon(std::vector<Vec3> vertices);
  static Solid ball(const Vec3& centre, double radius);
  static Solid cylinder(const Vec3& start, const Vec3& end, double radius);

  /// Negative inside, and near the surface about the distance from it.
  double level(const Vec3& p) const;

  Kind kind = Kind::box;
  std::vector<Vec3> points{};  ///< Two opposite corners, the vertices, or the ends of the axis.
  std::optional<Quadric> quadric{};
  std::vector<HalfSpace> half_spaces{};
  std::string name{};
};

/// Whether two edges of a polygon that are no neighbours meet, or it encloses nothing.
bool crosses_itself(const std::vector<Vec3>& vertices);

/// One solid, or the union (+), difference (-) or intersection (*) of two trees.
struct BooleanTree {
  int solid = 0;
  char operation = 0;
  std::vector<BooleanTree> operands{};

  /// Its level function, from `level_of(solid)`.
  template <class LevelOf>
  double level(const LevelOf& level_of) const {
    if (operands.empty()) return level_of(solid);
    const double a = operands[0].level(level_of);
    const double b = operands[1].level(level_of);
    return operation == '+' ? std::min(a, b) : std::max(a, operation == '-' ? -b : b);
  }
  bool names(int index) const;
};

struct SolidModel {
  std::vector<Solid> solids{};
  BooleanTree domain{};

  double level(const Vec3& p) const {
    return domain.level([&](int k) { return solids[k].level(p); });
  }
};

}  // namespace residua
