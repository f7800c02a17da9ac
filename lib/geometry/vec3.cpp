#include "geometry/vec3.hpp"

#include <algorithm>

namespace residua {

std::vector<Vec3> vectors_in(const Tensor& rows) {
  const Tensor dense = rows.contiguous();
  const int64_t dimension = dense.size(1);
  const auto* next = dense.const_data_ptr<double>();
  std::vector<Vec3> vectors(dense.size(0));
  for (Vec3& vector : vectors) {
    std::copy_n(next, dimension, vector.begin());
    next += dimension;
  }
  return vectors;
}

Tensor rows_from(const std::vector<Vec3>& vectors, int dimension) {
  Tensor rows = at::empty({std::ssize(vectors), dimension}, at::kDouble);
  auto* next = rows.data_ptr<double>();
  for (const Vec3& vector : vectors) next = std::copy_n(vector.begin(), dimension, next);
  return rows;
}

}  // namespace residua
