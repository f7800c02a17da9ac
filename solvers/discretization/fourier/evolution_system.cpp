#include "solvers/discretization/fourier/evolution_system.hpp"

#include <algorithm>
#include <cmath>

namespace residua {
namespace {

int order_in_space(const Derivative& d) { return total_order(d.orders) - d.orders[0]; }

/// Whether N is nonlinear, and holds first derivatives in space but no higher ones, which would
/// have to damp the masked modes.
bool is_transport(const Evolution& evolution) {
  bool is_nonlinear = false;
  int order = 0;
  for (const Component& component : evolution.components) {
    is_nonlinear |= !component.slopes.derivatives().empty();
    for (const Derivative& d : component.rest.derivatives()) {
      order = std::max(order, order_in_space(d));
    }
  }
  return is_nonlinear && order == 1;
}

}  // namespace

EvolutionSystem::EvolutionSystem(Evolution evolution, const BoxGrid& grid, const Options& options)
    : SpectralSystem(FourierBasis(grid), static_cast<int>(evolution.components.size())),
      evolution_(std::move(evolution)),
      mirrors_(options.mirrors) {
  std::vector<Coupling> couplings;
  for (int row = 0; row < std::ssize(evolution_.components); ++row) {
    for (const auto& [coefficient, d] : evolution_.components[row].linear) {
      couplings.push_back({row, evolution_.component_of(d), coefficient, d.orders});
    }
  }
  set_couplings(couplings);
  if (options.dealiases && is_transport(evolution_)) dealias();
  if (options.columns.defined()) add_columns(options.columns);
}

EvolutionSystem::Collocated EvolutionSystem::collocated(ConstValues w) {
  Collocated values;
  for (const Component& component : evolution_.components) {
    for (const Derivative& d : component.rest.derivatives()) {
      Tensor& value = values[d];
      if (value.defined()) continue;
      value = at::empty({basis().grid().size()}, at::kDouble);
      collocate(w, evolution_.component_of(d), filter(d.orders), span_of(value));
    }
  }
  return values;
}

std::vector<Tensor> EvolutionSystem::evaluate(const Program& program) {
  std::vector<Tensor> values;
  for (const Derivative& d : program.derivatives()) values.push_back(state_.at(d));
  return program(points(t_), values);
}

void EvolutionSystem::store_rate(const Tensor& values, int component, Values out) {
  const Tensor field = (mirrors_ ? basis().extend(values) : values).contiguous();
  store(span_of(field), component, filter({}), out);
}

void EvolutionSystem::rest(double t, ConstValues w, Values out) {
  t_ = t;
  state_ = collocated(w);
  for (int c = 0; const Component& component : evolution_.components) {
    store_rate(evaluate(component.rest)[0], c++, out);
  }
}

void EvolutionSystem::tangent(ConstValues z, Values out) {
  const Collocated changes = collocated(z);
  for (int c = 0; const Component& component : evolution_.components) {
    // N' z = the sum over derivatives d of (d rest / d d) (d of z)
    const Tensor sum = at::zeros({basis().grid().size()}, at::kDouble);
    for (std::size_t k = 0; const Tensor& slope : evaluate(component.slopes)) {
      sum.addcmul_(slope, changes.at(component.rest.derivatives()[k++]));
    }
    store_rate(sum, c++, out);
  }
}

Tensor EvolutionSystem::start(double t) {
  std::vector<Tensor> values;
  values.reserve(evolution_.components.size());
  for (const Component& component : evolution_.components) {
    values.push_back(basis().extend(component.start(points(t), {})[0]));
  }
  return from_points(at::stack(values, -1));
}

Spectrum EvolutionSystem::spectrum_at(double /*t*/, ConstValues w, const Derivative& d) const {
  return spectrum_of(w, evolution_.component_of(d), d.orders);
}

double EvolutionSystem::fastest_rate(double t, const Tensor& values) {
  t_ = t;
  state_ = collocated(span_of(from_points(values)));
  const int64_t count = std::ssize(evolution_.components);
  const Tensor transport = at::zeros({count, count}, at::kDouble);
  const Tensor reaction = at::zeros_like(transport);
  for (int64_t row = 0; row < count; ++row) {
    const Component& component = evolution_.components[row];
    for (std::size_t k = 0; const Tensor& slope : evaluate(component.slopes)) {
      const Derivative& d = component.rest.derivatives()[k++];
      const Complex top = std::ranges::max(filter(d.orders), {}, [](Complex c) { return norm(c); });
      const Tensor& bounds = order_in_space(d) > 0 ? transport : reaction;
      bounds[row][evolution_.component_of(d)].add_(slope.abs().max(), std::abs(top));
    }
    for (const auto& [coefficient, d] : component.linear) {
      const int column = evolution_.component_of(d);
      if (column == row || order_in_space(d) > 0) continue;
      reaction[row][column].add_(std::abs(coefficient));
    }
  }
  const Tensor bounds = at::maximum(transport, reaction);
  if (!bounds.isfinite().all().item<bool>()) return NAN;
  return at::linalg_eigvals(bounds).abs().max().item<double>();
}

}  // namespace residua
