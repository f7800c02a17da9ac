#pragma once

#include <array>
#include <cmath>
#include <vector>

#include "core/tensor.hpp"

namespace residua {

/// A point or a direction. In a plane, its third coordinate is zero.
struct Vec3 : std::array<double, 3> {
  Vec3() : std::array<double, 3>{} {}
  Vec3(double x, double y, double z = 0) : std::array<double, 3>{x, y, z} {}
};

inline Vec3 operator+(const Vec3& a, const Vec3& b) {
  return {a[0] + b[0], a[1] + b[1], a[2] + b[2]};
}
inline Vec3 operator-(const Vec3& a, const Vec3& b) {
  return {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
}
inline Vec3 operator*(double s, const Vec3& a) { return {s * a[0], s * a[1], s * a[2]}; }
inline double dot(const Vec3& a, const Vec3& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
inline Vec3 cross(const Vec3& a, const Vec3& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}
inline double norm(const Vec3& a) { return std::sqrt(dot(a, a)); }
inline Vec3 normalised(const Vec3& a) { return (1 / norm(a)) * a; }

/// The rows of a matrix, and back. Shape: [n, dimension], float64.
std::vector<Vec3> vectors_in(const Tensor& rows);
Tensor rows_from(const std::vector<Vec3>& vectors, int dimension);

}  // namespace residua
