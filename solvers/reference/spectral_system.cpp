#include "solvers/reference/spectral_system.hpp"

namespace residua {

SpectralSystem::SpectralSystem(const Evolution& evolution, FourierGrid& grid, bool mirrors)
    : evolution_(evolution),
      grid_(grid),
      width_(2 * std::ssize(evolution.components)),
      mirrors_(mirrors) {}

Tensor SpectralSystem::linear_blocks() const {
  Tensor blocks = at::zeros({grid_.modes(), width_, width_}, at::kDouble);
  auto entry = blocks.accessor<double, 3>();
  for (int64_t row = 0; row < width_; row += 2) {
    for (const LinearTerm& term : evolution_.components[row / 2].linear) {
      const int64_t column = 2 * evolution_.component_of(term.derivative);
      const Spectrum symbol = grid_.symbol(term.derivative.orders);
      for (int64_t mode = 0; mode < grid_.modes(); ++mode) {
        const Complex z = term.coefficient * symbol[mode];
        entry[mode][row][column] += z.real();
        entry[mode][row][column + 1] -= z.imag();
        entry[mode][row + 1][column] += z.imag();
        entry[mode][row + 1][column + 1] += z.real();
      }
    }
  }
  return blocks;
}

void SpectralSystem::rest(double t, std::span<const double> w, std::span<double> rate) {
  const Tensor& points = grid_.points(t);
  Collocated state{w};
  for (std::size_t c = 0; c < evolution_.components.size(); ++c) {
    const Program& program = evolution_.components[c].rest;
    store_rate(program(points, values_for(program, state))[0], c, rate);
  }
}

void SpectralSystem::linearise(double t, std::span<const double> w, std::span<const double> z,
                               std::span<double> rate, std::span<double> tangent) {
  const Tensor& points = grid_.points(t);
  Collocated state{w};
  Collocated direction{z};
  for (std::size_t c = 0; c < evolution_.components.size(); ++c) {
    const Component& component = evolution_.components[c];
    store_rate(component.rest(points, values_for(component.rest, state))[0], c, rate);
    // N' z = the sum over derivatives d of (d rest / d d) (d of z)
    const auto slopes = component.slopes(points, values_for(component.slopes, state));
    const std::vector<Tensor> changes = values_for(component.rest, direction);
    const Tensor sum = at::zeros({points.size(0)}, at::kDouble);
    for (std::size_t d = 0; d < slopes.size(); ++d) sum.addcmul_(slopes[d], changes[d]);
    store_rate(sum, c, tangent);
  }
}

std::vector<Tensor> SpectralSystem::slopes(std::size_t component, double t,
                                           std::span<const double> w) {
  const Program& program = evolution_.components[component].slopes;
  Collocated state{w};
  return program(grid_.points(t), values_for(program, state));
}

std::vector<double> SpectralSystem::start(double t) {
  std::vector<double> w(size());
  for (std::size_t c = 0; c < evolution_.components.size(); ++c) {
    store(grid_.extend(evolution_.components[c].start(grid_.points(t), {})[0]), c, w);
  }
  return w;
}

Spectrum SpectralSystem::spectrum_of(const Derivative& derivative, std::span<const double> w) {
  const auto [symbol, is_new] = symbols_.try_emplace(derivative.orders);
  if (is_new) symbol->second = grid_.symbol(derivative.orders);
  Spectrum spectrum = symbol->second;
  std::size_t at = 2 * evolution_.component_of(derivative);
  for (Complex& coefficient : spectrum) {
    coefficient *= Complex(w[at], w[at + 1]);
    at += width_;
  }
  return spectrum;
}

void SpectralSystem::store(const Tensor& values, std::size_t component, std::span<double> w) {
  std::size_t at = 2 * component;
  for (const Complex& coefficient : grid_.analyse(values)) {
    w[at] = coefficient.real();
    w[at + 1] = coefficient.imag();
    at += width_;
  }
}

std::vector<Tensor> SpectralSystem::values_for(const Program& program, Collocated& state) {
  std::vector<Tensor> values;
  for (const Derivative& derivative : program.derivatives()) {
    Tensor& value = state.known[derivative];
    if (!value.defined()) value = grid_.synthesise(spectrum_of(derivative, state.w));
    values.push_back(value);
  }
  return values;
}

void SpectralSystem::store_rate(const Tensor& values, std::size_t component,
                                std::span<double> rate) {
  store(mirrors_ ? grid_.extend(values) : values, component, rate);
}

}  // namespace residua
