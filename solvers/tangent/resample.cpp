#include "solvers/tangent/resample.hpp"

#include <algorithm>

#include "solvers/common/fft.hpp"

namespace residua {

Tensor resample(const Tensor& fields, int64_t points) {
  const int64_t n = fields.size(-1);
  if (points == n) return fields;
  const Tensor source = fields.contiguous();
  std::vector<int64_t> shape = source.sizes().vec();
  shape.back() = points;
  Tensor target = at::empty(shape, at::kDouble);

  RealFft from({n});
  RealFft to({points});
  std::vector<Complex> given(from.modes());
  std::vector<Complex> kept(to.modes());
  const int64_t coarse = std::min(n, points);
  const double scale = static_cast<double>(points) / static_cast<double>(n);
  for (int64_t row = 0; row < source.numel() / n; ++row) {
    from.forward({source.const_data_ptr<double>() + row * n, static_cast<std::size_t>(n)}, given);
    for (int64_t j = 0; j <= coarse / 2; ++j) kept[j] = scale * given[j];
    if (coarse % 2 == 0) kept[coarse / 2] = (points > n ? 0.5 : 2.0) * kept[coarse / 2].real();
    to.inverse(kept, {target.data_ptr<double>() + row * points, static_cast<std::size_t>(points)});
  }
  return target;
}

}  // namespace residua
