#include "equation/coordinate_function.hpp"

namespace residua {

Tensor CoordinateFunction::values_on(const std::vector<Tensor>& coordinates,
                                     const MultiIndex& orders) const {
  const std::vector<int> own = axes();
  const Tensor given = at::stack(coordinates).detach().to(at::kCPU, at::kDouble);
  const Tensor points = at::zeros({given.size(1), max_axes}, at::kDouble);
  for (int64_t k = 0; k < std::ssize(own); ++k) points.select(1, own[k]).copy_(given[k]);
  return upload(values(points, orders), coordinates.front().options());
}

}  // namespace residua
