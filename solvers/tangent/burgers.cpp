// Integrating-factor RK4 in Fourier space. The two-thirds rule masks the quadratic term's argument
// and result, never the state itself.

#include "solvers/tangent/burgers.hpp"

#include <cmath>
#include <numbers>

#include "solvers/common/fft.hpp"
#include "solvers/tangent/grids.hpp"
#include "solvers/tangent/inputs.hpp"
#include "solvers/tangent/resample.hpp"
#include "solvers/tangent/substeps.hpp"

namespace residua {
namespace {

/// RK4 is stable for advection while h max|u| k_max stays below this.
constexpr double courant_limit = 2.8;

struct Grid {
  double length;
  double interval;  ///< Dt, between frames.
  int64_t points;
  int64_t substeps;

  double step() const { return interval / static_cast<double>(substeps); }
  double wavenumber(int64_t j) const { return 2 * std::numbers::pi * j / length; }
  /// The mask keeps the modes with 3 |j| < n.
  int64_t top_mode() const { return (points - 1) / 3; }
  double courant(double speed) const { return step() * speed * wavenumber(top_mode()); }
};

double top_speed(const Tensor& u) { return u.abs().max().item<double>(); }

class BurgersMap final : public FrameMap {
 public:
  BurgersMap(const Grid& grid, double viscosity, const Tensor& forcing)
      : grid_(grid),
        fft_({grid.points}),
        modes_(fft_.modes()),
        decay_(2 * modes_),
        forcing_(modes_),
        masked_(modes_),
        u_(grid.points),
        product_(grid.points) {
    // E = exp(-nu k^2 h / 2), for the state and again for the tangent.
    for (int64_t j = 0; j < modes_; ++j) {
      const double k = grid.wavenumber(j);
      decay_[j] = decay_[modes_ + j] = std::exp(-viscosity * k * k * grid.step() / 2);
    }
    fft_.forward(frame_entries(forcing.contiguous()), forcing_);
  }

  Tensor lift(const Tensor& frames) const override { return resample(frames, grid_.points); }

  Tensor advance(const Tensor& w) override { return integrate(w.unsqueeze(0))[0]; }

  Linearisation linearise(const Tensor& w, const Tensor& z) override {
    if (const double speed = top_speed(w); !(grid_.courant(speed) < courant_limit)) {
      throw unstable_anchor(std::format("|u| = {:.3g}", speed), grid_.substeps,
                            grid_.courant(speed) / courant_limit);
    }
    const Tensor both = integrate(at::stack({w, z}));
    return {.value = both[0], .tangent = both[1]};
  }

 private:
  /// The spectrum v, followed by the tangent's z if there is one.
  using Spectra = std::vector<Complex>;

  std::span<Complex> row(Spectra& spectra, int64_t index) const {
    return std::span(spectra).subspan(index * modes_, modes_);
  }

  /// One frame interval. The tangent takes the same stages, each linearised at its own v.
  /// Shapes: [1 or 2, n] -> the same.
  Tensor integrate(const Tensor& fields) {
    const int64_t rows = fields.size(0);
    const std::size_t size = rows * modes_;
    Spectra v(size), stage(size), a(size), b(size), c(size), d(size);
    for (int64_t r = 0; r < rows; ++r)
      fft_.forward(frame_entries(fields[r].contiguous()), row(v, r));

    const double h = grid_.step();
    const std::vector<double>& e = decay_;
    for (int64_t step = 0; step < grid_.substeps; ++step) {
      // a = N(v)
      nonlinear(v, a);
      // b = N(E (v + h a / 2))
      for (std::size_t j = 0; j < size; ++j) stage[j] = e[j] * (v[j] + h / 2 * a[j]);
      nonlinear(stage, b);
      // c = N(E v + h b / 2)
      for (std::size_t j = 0; j < size; ++j) stage[j] = e[j] * v[j] + h / 2 * b[j];
      nonlinear(stage, c);
      // d = N(E^2 v + h E c)
      for (std::size_t j = 0; j < size; ++j) stage[j] = e[j] * (e[j] * v[j] + h * c[j]);
      nonlinear(stage, d);
      // v <- E^2 v + (h / 6) (E^2 a + 2 E (b + c) + d)
      for (std::size_t j = 0; j < size; ++j) {
        v[j] = e[j] * e[j] * (v[j] + h / 6 * a[j]) + h / 6 * (2 * e[j] * (b[j] + c[j]) + d[j]);
      }
    }

    Tensor result = at::empty(fields.sizes(), at::kDouble);
    for (int64_t r = 0; r < rows; ++r) fft_.inverse(row(v, r), frame_entries(result[r]));
    return result;
  }

  void nonlinear(Spectra& in, Spectra& out) {
    // N(v) = -i k m FFT(u^2 / 2) + FFT(f), with u = IFFT(m v)
    masked_field(row(in, 0), u_);
    for (std::size_t p = 0; p < u_.size(); ++p) product_[p] = u_[p] * u_[p] / 2;
    minus_derivative(product_, row(out, 0));
    for (int64_t j = 0; j < modes_; ++j) out[j] += forcing_[j];
    if (std::ssize(in) == modes_) return;

    // N'(v) z = -i k m FFT(u IFFT(m z))
    masked_field(row(in, 1), product_);
    for (std::size_t p = 0; p < u_.size(); ++p) product_[p] *= u_[p];
    minus_derivative(product_, row(out, 1));
  }

  /// IFFT(m v).
  void masked_field(std::span<const Complex> v, std::span<double> field) {
    std::copy_n(v.begin(), grid_.top_mode() + 1, masked_.begin());
    fft_.inverse(masked_, field);
  }

  /// -i k m FFT(flux).
  void minus_derivative(std::span<const double> flux, std::span<Complex> out) {
    fft_.forward(flux, out);
    const double k1 = grid_.wavenumber(1);
    const int64_t top = grid_.top_mode();
    for (int64_t j = 0; j <= top; ++j) out[j] = k1 * j * Complex(out[j].imag(), -out[j].real());
    std::ranges::fill(out.subspan(top + 1), 0);
  }

  Grid grid_;
  RealFft fft_;
  int64_t modes_;
  std::vector<double> decay_;
  Spectra forcing_;
  Spectra masked_;  // Zero beyond the mask, always.
  std::vector<double> u_;
  std::vector<double> product_;
};

class Burgers final : public PhysicsFamily {
 public:
  Burgers(const Timeline& time, const PeriodicAxis& x) : time_(time), x_(x) {}

  std::vector<InputLayout> inputs() const override {
    return {{.name = "initial", .shape = {x_.model_points}},
            {.name = "viscosity"},
            {.name = "forcing", .shape = {x_.model_points}, .optional = true}};
  }

  std::vector<int64_t> task_shape() const override { return {x_.points}; }

  std::unique_ptr<Physics> pose(const CaseInputs& inputs) const override {
    return time_.pose(march(inputs, 1));
  }

  Tensor solve(const CaseInputs& inputs, int64_t refinement) const override {
    return resample(time_.solve(march(inputs, refinement)), x_.points);
  }

  Tensor truncate(const Tensor& state) const override {
    return resample(time_.stored(state), x_.model_points);
  }

  std::vector<AxisCoordinates> coordinates() const override {
    return {time_.coordinates(), x_.coordinates()};
  }

  std::vector<std::string> description() const override {
    return {"viscous Burgers: u_t + (u^2/2)_x = viscosity u_xx + forcing", x_.description(),
            time_.description(), "integrating-factor RK4, " + time_.stepping()};
  }

  std::vector<std::string> notes() const override { return time_.notes(); }

 private:
  March march(const CaseInputs& inputs, int64_t refinement) const {
    const double viscosity = positive_input(inputs, "viscosity", "nu of u_t + u u_x = nu u_xx");
    const int64_t points = x_.points * refinement;
    const Tensor initial = resample(inputs.at("initial"), points);
    const Tensor forcing = inputs.contains("forcing") ? resample(inputs.at("forcing"), points)
                                                      : at::zeros_like(initial);
    const auto grid = [length = x_.length, interval = time_.spacing(), points](int64_t substeps) {
      return Grid{.length = length, .interval = interval, .points = points, .substeps = substeps};
    };
    const ExplicitScheme scheme{
        .map = [=](int64_t n) { return std::make_unique<BurgersMap>(grid(n), viscosity, forcing); },
        .courant = [=](const Tensor& u) { return grid(1).courant(top_speed(u)); },
        .limit = courant_limit,
        .formula = "h max|u| k_max",
        .subject =
            std::format("an initial |u| of {:.3g} on {} points", top_speed(initial), points)};
    return {.map = frame_map(scheme, time_.refined(refinement), initial),
            .initial = initial,
            .cell = x_.length / points};
  }

  Timeline time_;
  PeriodicAxis x_;
};

}  // namespace

std::unique_ptr<PhysicsFamily> make_burgers(const Settings& attributes,
                                            at::IntArrayRef prediction) {
  // The order of reading is that of the resolved settings, which identify stored results.
  const double length = attributes.number("length", 1, positive);
  const double duration = attributes.number("duration", 1, positive);
  const PeriodicAxis x = read_periodic_axis(attributes, length, prediction[1]);
  return std::make_unique<Burgers>(
      Timeline{
          .duration = duration, .frames = prediction[0], .substeps = read_substeps(attributes)},
      x);
}

}  // namespace residua
