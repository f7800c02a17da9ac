#include "solvers/discretization/fourier/spectral_system.hpp"

namespace residua {
namespace {

/// y_j = factor_j x_j, where x and y are strided pairs of a real and an imaginary part. The
/// standard product cares for infinities, and is slow.
void scale_modes(const Spectrum& factor, const double* x, int x_stride, double* y, int y_stride) {
  const auto* f = reinterpret_cast<const double*>(factor.data());
  for (const double* end = f + 2 * factor.size(); f != end; f += 2, x += x_stride, y += y_stride) {
    const double real = f[0] * x[0] - f[1] * x[1];
    y[1] = f[0] * x[1] + f[1] * x[0];
    y[0] = real;
  }
}

}  // namespace

SpectralSystem::SpectralSystem(FourierBasis basis, int components)
    : SemilinearSystem(2 * components * basis.modes(), basis.grid().weights(components)),
      basis_(std::move(basis)),
      components_(components),
      ones_(basis_.modes(), 1),
      points_(basis_.grid().points(1)) {}

Tensor SpectralSystem::from_points(const Tensor& values) {
  const Tensor fields = (components_ > 1 ? values.movedim(-1, 0) : values).contiguous();
  const std::size_t n = points_.size(0);
  Tensor w = at::empty({rows().size()}, at::kDouble);
  for (int c = 0; c < components_; ++c)
    store(span_of(fields).subspan(c * n, n), c, ones_, span_of(w));
  return w;
}

Tensor SpectralSystem::to_points(const Tensor& w) {
  const std::size_t n = points_.size(0);
  const Tensor fields = at::empty(weights().sizes(), at::kDouble);
  for (int c = 0; c < components_; ++c)
    collocate(span_of(w), c, ones_, span_of(fields).subspan(c * n, n));
  return components_ > 1 ? fields.view({components_, -1}).t().reshape(fields.sizes()).contiguous()
                         : fields;
}

Spectrum SpectralSystem::spectrum_of(ConstValues w, int component, const MultiIndex& orders) const {
  Spectrum spectrum = basis_.symbol(orders);
  for (std::size_t at = 2 * component; Complex& coefficient : spectrum) {
    coefficient *= Complex(w[at], w[at + 1]);
    at += 2 * components_;
  }
  return spectrum;
}

void SpectralSystem::set_couplings(const std::vector<Coupling>& couplings) {
  const Tensor blocks = at::zeros({basis_.modes(), 2 * components_, 2 * components_}, at::kDouble);
  auto entry = blocks.accessor<double, 3>();
  for (const auto& [row, column, coefficient, orders] : couplings) {
    const Spectrum symbol = basis_.symbol(orders);
    for (int64_t mode = 0; mode < basis_.modes(); ++mode) {
      const Complex z = coefficient * symbol[mode];
      entry[mode][2 * row][2 * column] += z.real();
      entry[mode][2 * row][2 * column + 1] -= z.imag();
      entry[mode][2 * row + 1][2 * column] += z.imag();
      entry[mode][2 * row + 1][2 * column + 1] += z.real();
    }
  }
  set_linear_blocks(blocks);
}

const Spectrum& SpectralSystem::filter(const MultiIndex& orders) {
  const auto [entry, is_new] = filters_.try_emplace(orders);
  if (!is_new) return entry->second;
  entry->second = basis_.symbol(orders);
  for (int64_t mode = 0; dealiases_ && mode < basis_.modes(); ++mode) {
    if (!basis_.is_within_two_thirds(mode)) entry->second[mode] = 0;
  }
  return entry->second;
}

void SpectralSystem::collocate(ConstValues w, int component, const Spectrum& factor, Values field) {
  auto* modes = reinterpret_cast<double*>(basis_.spectrum().data());
  scale_modes(factor, w.data() + 2 * component, 2 * components_, modes, 2);
  basis_.synthesise(field);
}

void SpectralSystem::store(ConstValues field, int component, const Spectrum& factor, Values w) {
  const auto* modes = reinterpret_cast<const double*>(basis_.analyse(field).data());
  scale_modes(factor, modes, 2, w.data() + 2 * component, 2 * components_);
}

const Tensor& SpectralSystem::points(double t) {
  std::fill_n(points_.data_ptr<double>(), points_.size(0), t);
  return points_;
}

void SpectralSystem::add_columns(const Tensor& columns) {
  points_ = at::cat({points_.t(), columns.t()}).contiguous().t();
}

}  // namespace residua
