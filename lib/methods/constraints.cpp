#include "methods/constraints.hpp"

namespace residua {

Tensor Linearisation::gram() const {
  const Tensor b = residual();
  std::vector<Tensor> columns;
  for (const Tensor& unit : at::eye(b.size(0), b.options()).unbind()) {
    columns.push_back(apply(apply_transposed(unit)));
  }
  return at::stack(columns, 1);
}

}  // namespace residua
