// The terms that are linear with constant coefficients, L, are integrated exactly, and the rest, N,
// by RK4. Where N is a nonlinear transport, the two-thirds rule masks its argument and its result,
// never the state itself. Burgers' equation so gets the scheme of the built-in physics.

#include "solvers/tangent/equation/fourier_steps.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <numbers>
#include <numeric>

#include "solvers/reference/spectral_system.hpp"
#include "solvers/tangent/equation/timed_map.hpp"

namespace residua {
namespace {

/// RK4 is stable on the real and the imaginary axis while h |N'| stays below this.
constexpr double stability_limit = 2.78;
/// Fewer than for a built-in physics, since each step costs more.
constexpr int64_t most_fourier_steps = 1 << 19;

using Spectra = std::vector<double>;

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

/// What the maps of every step size share.
class PeriodicSystem {
 public:
  PeriodicSystem(const Problem& problem, Evolution evolution, const BoxGrid& box,
                 const Tensor& columns)
      : evolution_(std::move(evolution)),
        grid_(problem, box.shape()),
        system_(evolution_, grid_, false),
        mask_(system_.size(), 1),
        masked_(2 * system_.size()) {
    grid_.add_columns(columns);
    if (is_transport(evolution_)) keep_two_thirds(box);
  }

  int64_t components() const { return std::ssize(evolution_.components); }
  std::size_t size() const { return system_.size(); }
  Tensor linear_blocks() const { return system_.linear_blocks(); }

  /// The frames' states, one after another.
  Spectra analyse(const std::vector<Tensor>& frames) {
    Spectra v(frames.size() * size());
    for (std::size_t r = 0; r < frames.size(); ++r) {
      for (int64_t c = 0; c < components(); ++c) {
        system_.store(frames[r].select(-1, c), c, std::span(v).subspan(r * size(), size()));
      }
    }
    return v;
  }

  Tensor synthesise(const Spectra& v, std::size_t row, at::IntArrayRef shape) {
    std::vector<Tensor> values;
    for (const Component& component : evolution_.components) {
      const auto state = std::span(v).subspan(row * size(), size());
      values.push_back(grid_.synthesise(system_.spectrum_of(component.unknown, state)));
    }
    return at::stack(values, -1).view(shape);
  }

  /// N(t, v) of the first state, and N'(t, v) z of a second.
  void nonlinear(double t, const Spectra& in, Spectra& out) {
    const std::size_t n = size();
    apply_mask(in, masked_);
    const auto v = std::span(masked_).first(n);
    if (in.size() == n) {
      system_.rest(t, v, out);
    } else {
      system_.linearise(t, v, std::span(masked_).last(n), std::span(out).first(n),
                        std::span(out).last(n));
    }
    apply_mask(out, out);
  }

  /// How fast N' can change a state near this frame: the spectral radius of the bounds on its
  /// blocks. The couplings of L join them, so that u_tt = a(x) u_xx counts as a wave.
  double fastest_rate(double t, const Tensor& frame) {
    const Spectra v = analyse({frame});
    const Tensor transport = at::zeros({components(), components()}, at::kDouble);
    const Tensor reaction = at::zeros_like(transport);
    for (int64_t row = 0; row < components(); ++row) {
      const Component& component = evolution_.components[row];
      const std::vector<Tensor> slopes = system_.slopes(row, t, v);
      for (std::size_t k = 0; k < slopes.size(); ++k) {
        const Derivative& d = component.rest.derivatives()[k];
        const Tensor& bounds = order_in_space(d) > 0 ? transport : reaction;
        bounds[row][evolution_.component_of(d)].add_(slopes[k].abs().max(), top_symbol(d.orders));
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

 private:
  /// Keeps the modes with 3 |j| < n along every axis.
  void keep_two_thirds(const BoxGrid& box) {
    for (std::size_t a = 0; a < box.axes().size(); ++a) {
      MultiIndex twice{};
      twice.at(a + 1) = 2;
      const Spectrum symbol = grid_.symbol(twice);
      const double unit = 2 * std::numbers::pi / (box.axes()[a].max - box.axes()[a].min);
      for (std::size_t j = 0; j < size(); ++j) {
        const double k = std::sqrt(std::abs(symbol[j / (2 * components())]));
        if (3 * std::lround(k / unit) >= box.shape()[a]) mask_[j] = 0;
      }
    }
  }

  void apply_mask(const Spectra& in, Spectra& out) const {
    for (std::size_t first = 0; first < in.size(); first += size()) {
      for (std::size_t j = 0; j < size(); ++j) out[first + j] = mask_[j] * in[first + j];
    }
  }

  double top_symbol(const MultiIndex& orders) {
    const auto [top, is_new] = top_symbols_.try_emplace(orders, 0);
    if (!is_new) return top->second;
    const Spectrum symbol = grid_.symbol(orders);
    for (std::size_t mode = 0; mode < symbol.size(); ++mode) {
      top->second = std::max(top->second, mask_[2 * components() * mode] * std::abs(symbol[mode]));
    }
    return top->second;
  }

  Evolution evolution_;
  FourierGrid grid_;
  SpectralSystem system_;
  std::vector<double> mask_;
  Spectra masked_;
  std::map<MultiIndex, double> top_symbols_;
};

class FourierMap final : public TimedMap {
 public:
  FourierMap(std::shared_ptr<PeriodicSystem> system, double start, double interval,
             int64_t substeps)
      : TimedMap(start, interval, substeps), system_(std::move(system)) {}

  Tensor advance(const Tensor& w) override {
    return system_->synthesise(integrate(system_->analyse({w})), 0, w.sizes());
  }

  Linearisation linearise(const Tensor& w, const Tensor& z) override {
    // A rate that is not finite shows in the result.
    if (const double rate = system_->fastest_rate(time_at(0), w);
        step_size() * rate >= stability_limit) {
      throw unstable_anchor(std::format("a rate of {:.3g}", rate), substeps(),
                            step_size() * rate / stability_limit);
    }
    const Spectra both = integrate(system_->analyse({w, z}));
    return {.value = system_->synthesise(both, 0, w.sizes()),
            .tangent = system_->synthesise(both, 1, w.sizes())};
  }

 private:
  /// v <- E v, with E = exp(L h / 2).
  void propagate(Spectra& v) const {
    const int64_t width = half_step_.size(1);
    std::vector<double> block(width);
    for (auto next = v.begin(); next != v.end();) {
      const double* e = half_step_.const_data_ptr<double>();
      for (int64_t mode = half_step_.size(0); mode > 0; --mode) {
        std::copy_n(next, width, block.begin());
        for (int64_t row = 0; row < width; ++row, e += width) {
          *next++ = std::inner_product(block.begin(), block.end(), e, 0.0);
        }
      }
    }
  }

  /// One frame interval. A tangent takes the same stages, each linearised at its own v.
  Spectra integrate(Spectra v) {
    const double h = step_size();
    if (!half_step_.defined()) {
      half_step_ = at::matrix_exp(system_->linear_blocks() * (h / 2)).contiguous();
    }
    const std::size_t size = v.size();
    Spectra stage(size), a(size), b(size), c(size), d(size);
    for (int64_t step = 0; step < substeps() && std::isfinite(v.front()); ++step) {
      const double t = time_at(static_cast<double>(step));
      // a = N(v); from here on, v and a hold E v and E a
      system_->nonlinear(t, v, a);
      propagate(v);
      propagate(a);
      // b = N(E v + h E a / 2)
      for (std::size_t j = 0; j < size; ++j) stage[j] = v[j] + h / 2 * a[j];
      system_->nonlinear(t + h / 2, stage, b);
      // c = N(E v + h b / 2)
      for (std::size_t j = 0; j < size; ++j) stage[j] = v[j] + h / 2 * b[j];
      system_->nonlinear(t + h / 2, stage, c);
      // d = N(E (E v + h c))
      for (std::size_t j = 0; j < size; ++j) stage[j] = v[j] + h * c[j];
      propagate(stage);
      system_->nonlinear(t + h, stage, d);
      // v <- E (E v + (h / 6) (E a + 2 (b + c))) + (h / 6) d
      for (std::size_t j = 0; j < size; ++j) v[j] += h / 6 * (a[j] + 2 * (b[j] + c[j]));
      propagate(v);
      for (std::size_t j = 0; j < size; ++j) v[j] += h / 6 * d[j];
    }
    return v;
  }

  std::shared_ptr<PeriodicSystem> system_;
  Tensor half_step_;  // The blocks of E, computed on first use.
};

}  // namespace

Tensor fourier_derivative(const Problem& problem, const BoxGrid& grid, const Tensor& values,
                          const MultiIndex& orders) {
  if (total_order(orders) == 0) return values;
  FourierGrid fourier(problem, grid.shape());
  Spectrum spectrum = fourier.analyse(values);
  std::ranges::transform(spectrum, fourier.symbol(orders), spectrum.begin(), std::multiplies<>());
  return fourier.synthesise(spectrum).view(grid.shape());
}

ExplicitScheme fourier_steps(const Problem& problem, Evolution evolution, const BoxGrid& grid,
                             const Tensor& columns, double interval) {
  const auto system =
      std::make_shared<PeriodicSystem>(problem, std::move(evolution), grid, columns);
  const double start = problem.axes.front().min;
  return {
      .map = [=](int64_t n) { return std::make_unique<FourierMap>(system, start, interval, n); },
      .courant = [=](const Tensor& w) { return interval * system->fastest_rate(start, w); },
      .limit = stability_limit,
      .formula = "h times the fastest rate of the nonlinear and varying terms",
      .subject = "the initial state" + (grid.shape().empty() ? "" : " on " + grid.description()),
      .most = most_fourier_steps};
}

}  // namespace residua
