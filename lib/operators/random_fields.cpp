#include "operators/random_fields.hpp"

#include <numbers>

namespace residua {
namespace {

/// sin(j pi x) or cos(j pi x) at the nodes of [0, 1]. Shapes: [modes] -> [nodes, modes].
Tensor half_waves(HalfWave wave, const Tensor& j, int64_t nodes) {
  const Tensor phase = at::outer(at::linspace(0, std::numbers::pi, nodes, at::kDouble), j);
  return wave == HalfWave::sine ? phase.sin() : phase.cos();
}

}  // namespace

Tensor random_series(RandomStream random, int64_t modes, int64_t points) {
  const Tensor x = at::arange(points, at::kDouble) * (2 * std::numbers::pi / points);
  Tensor field = at::zeros_like(x);
  for (int64_t j = 1; j <= modes; ++j) {
    field += (j * x).sin() * (random.normal() / j);
    field += (j * x).cos() * (random.normal() / j);
  }
  // The points sum the square of so short a series exactly.
  return field / field.square().mean().sqrt();
}

Tensor random_products(RandomStream random, HalfWave wave, int64_t modes, int64_t nodes) {
  const Tensor j = at::arange(1, modes + 1, at::kDouble);
  const Tensor coefficients = random.normal({modes, modes}) / at::hypot(j.unsqueeze(1), j);
  // The products are orthogonal, and each has an RMS of 1/2.
  const Tensor rms = coefficients.norm() / 2;
  const Tensor waves = half_waves(wave, j, nodes);
  return waves.mm(coefficients / rms).mm(waves.t());
}

Tensor series_restriction(HalfWave wave, int64_t from, int64_t to) {
  const Tensor j = at::arange(wave == HalfWave::sine ? 1 : 0, to - 1, at::kDouble);
  const Tensor waves = half_waves(wave, j, from);
  // The waves are orthogonal under the trapezoid rule.
  const Tensor weighted = waves.clone();
  weighted.slice(0, 0, from, from - 1).mul_(0.5);
  return half_waves(wave, j, to).mm((weighted / (weighted * waves).sum(0)).t());
}

}  // namespace residua
