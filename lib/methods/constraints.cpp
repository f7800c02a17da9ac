#include "methods/constraints.hpp"

namespace residua {

Tensor Linearisation::columns(const Tensor& chosen) const {
  const Tensor zeros = at::zeros_like(apply_transposed(residual()));
  std::vector<Tensor> found;
  found.reserve(chosen.size(0));
  for (int64_t k = 0; k < chosen.size(0); ++k) {
    const Tensor unit = zeros.clone();
    unit[chosen[k].item<int64_t>()] = 1;
    found.push_back(apply(unit));
  }
  return at::stack(found, 1);
}

Tensor Linearisation::gram() const {
  const Tensor b = residual();
  std::vector<Tensor> columns;
  for (const Tensor& unit : at::eye(b.size(0), b.options()).unbind()) {
    columns.push_back(apply(apply_transposed(unit)));
  }
  return at::stack(columns, 1);
}

}  // namespace residua
