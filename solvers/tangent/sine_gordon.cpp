// Velocity Verlet with the spectral second derivative, which keeps the Nyquist mode and no mask.

#include "solvers/tangent/sine_gordon.hpp"

#include <cmath>
#include <numbers>

#include "solvers/common/fft.hpp"
#include "solvers/tangent/grids.hpp"
#include "solvers/tangent/inputs.hpp"
#include "solvers/tangent/resample.hpp"
#include "solvers/tangent/substeps.hpp"

namespace residua {
namespace {

/// Shapes: [..., n, 2] -> [..., points, 2].
Tensor resample_fields(const Tensor& fields, int64_t points) {
  return resample(fields.transpose(-1, -2), points).transpose(-1, -2).contiguous();
}

struct Wave {
  double length;
  int64_t points;
  double speed;
  double mu;

  /// c k of mode j.
  double frequency(int64_t j) const { return speed * 2 * std::numbers::pi * j / length; }
  double top_frequency() const {
    return std::sqrt(std::pow(frequency(points / 2), 2) + std::abs(mu));
  }
};

class VerletMap final : public FrameMap {
 public:
  VerletMap(const Wave& wave, double interval, int64_t substeps)
      : wave_(wave),
        substeps_(substeps),
        step_(interval / static_cast<double>(substeps)),
        fft_({wave.points}),
        symbol_(fft_.modes()),
        spectrum_(fft_.modes()) {
    for (int64_t j = 0; j < fft_.modes(); ++j) symbol_[j] = -std::pow(wave.frequency(j), 2);
  }

  Tensor lift(const Tensor& frames) const override { return resample_fields(frames, wave_.points); }

  Tensor advance(const Tensor& w) override { return integrate(w.unsqueeze(0))[0]; }

  Linearisation linearise(const Tensor& w, const Tensor& z) override {
    const Tensor both = integrate(at::stack({w, z}));
    return {.value = both[0], .tangent = both[1]};
  }

 private:
  /// One frame interval, of the state and of its tangent if there is one.
  /// Shapes: [1 or 2, n, 2] -> the same.
  Tensor integrate(const Tensor& frames) {
    const Tensor fields = frames.permute({2, 0, 1}).clone(at::MemoryFormat::Contiguous);
    const std::span<double> u = frame_entries(fields[0]);
    const std::span<double> v = frame_entries(fields[1]);
    std::vector<double> g(u.size());
    const double h = step_;
    accelerate(u, g);
    for (int64_t step = 0; step < substeps_; ++step) {
      // v += (h / 2) g(u);  u += h v
      for (std::size_t p = 0; p < u.size(); ++p) {
        v[p] += h / 2 * g[p];
        u[p] += h * v[p];
      }
      // v += (h / 2) g(u)
      accelerate(u, g);
      for (std::size_t p = 0; p < u.size(); ++p) v[p] += h / 2 * g[p];
    }
    return fields.permute({1, 2, 0}).contiguous();
  }

  /// `u` holds the state's n values, followed by the tangent's z if there is one.
  void accelerate(std::span<const double> u, std::span<double> g) {
    const auto n = static_cast<std::size_t>(wave_.points);
    // g(u) = c^2 u_xx - mu sin(u)
    curvature(u.first(n), g.first(n));
    for (std::size_t p = 0; p < n; ++p) g[p] -= wave_.mu * std::sin(u[p]);
    if (u.size() == n) return;

    // g'(u) z = c^2 z_xx - mu cos(u) z
    curvature(u.last(n), g.last(n));
    for (std::size_t p = 0; p < n; ++p) g[n + p] -= wave_.mu * std::cos(u[p]) * u[n + p];
  }

  /// c^2 u_xx.
  void curvature(std::span<const double> u, std::span<double> out) {
    fft_.forward(u, spectrum_);
    for (std::size_t j = 0; j < spectrum_.size(); ++j) spectrum_[j] *= symbol_[j];
    fft_.inverse(spectrum_, out);
  }

  Wave wave_;
  int64_t substeps_;
  double step_;
  RealFft fft_;
  std::vector<double> symbol_;
  std::vector<Complex> spectrum_;
};

class SineGordon final : public PhysicsFamily {
 public:
  SineGordon(const Timeline& time, const PeriodicAxis& x) : time_(time), x_(x) {}

  std::vector<InputLayout> inputs() const override {
    return {
        {.name = "initial", .shape = {x_.model_points, 2}}, {.name = "wave_speed"}, {.name = "mu"}};
  }

  std::vector<int64_t> task_shape() const override { return {x_.points, 2}; }

  std::unique_ptr<Physics> pose(const CaseInputs& inputs) const override {
    return time_.pose(march(inputs, 1));
  }

  Tensor solve(const CaseInputs& inputs, int64_t refinement) const override {
    return resample_fields(time_.solve(march(inputs, refinement)), x_.points);
  }

  Tensor truncate(const Tensor& state) const override {
    return resample_fields(time_.stored(state), x_.model_points);
  }

  std::vector<AxisCoordinates> coordinates() const override {
    return {time_.coordinates(), x_.coordinates()};
  }

  std::vector<std::string> description() const override {
    return {"Sine-Gordon, fields (u, v): u_t = v, v_t = wave_speed^2 u_xx - mu sin(u)",
            x_.description(), time_.description(), "velocity Verlet, " + time_.stepping()};
  }

  std::vector<std::string> notes() const override { return time_.notes(); }

 private:
  March march(const CaseInputs& inputs, int64_t refinement) const {
    const Wave wave{
        .length = x_.length,
        .points = x_.points * refinement,
        .speed = non_negative_input(inputs, "wave_speed", "c of u_tt = c^2 u_xx - mu sin(u)"),
        .mu = inputs.at("mu").item<double>()};
    const double interval = time_.spacing();
    const ExplicitScheme scheme{
        .map = [=](int64_t n) { return std::make_unique<VerletMap>(wave, interval, n); },
        .courant = [=](const Tensor& /*frame*/) { return interval * wave.top_frequency(); },
        .limit = 2,
        .formula = "h sqrt(c^2 k_max^2 + |mu|)",
        .subject = std::format("a wave speed of {:.3g} and mu = {:.3g} on {} points", wave.speed,
                               wave.mu, wave.points)};
    const Tensor initial = resample_fields(inputs.at("initial"), wave.points);
    return {.map = frame_map(scheme, time_.refined(refinement), initial),
            .initial = initial,
            .cell = wave.length / wave.points};
  }

  Timeline time_;
  PeriodicAxis x_;
};

}  // namespace

std::unique_ptr<PhysicsFamily> make_sine_gordon(const Settings& attributes,
                                                at::IntArrayRef prediction) {
  require_fields(attributes, prediction, {"u", "v"}, ", where v is u_t");
  const double length = attributes.number("length", 1, positive);
  const Timeline time{.duration = attributes.number("duration", 1, positive),
                      .frames = prediction[0],
                      .substeps = read_substeps(attributes)};
  return std::make_unique<SineGordon>(time, read_periodic_axis(attributes, length, prediction[1]));
}

}  // namespace residua
