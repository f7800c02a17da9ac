// Momentum b has the viscous flux -rho nu_b dV_b/dn, with nu_b = 4 eta / 3 + zeta for the normal
// component and eta for the other. There are no cross derivatives, and no heat conduction. The map
// is only piecewise smooth, so near shocks the proxy's error is not quadratic in the anchor's.

#include "solvers/discretization/gas/finite_volumes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <format>

#include "solvers/discretization/gas/dual.hpp"

namespace residua {
namespace {

constexpr double least_courant = 0.075;
constexpr double most_courant = 0.6;

/// Places in a cell: (rho, p, V) if primitive, (rho, E, rho V) if conserved.
constexpr std::size_t density = 0;
constexpr std::size_t pressure = 1;
constexpr std::size_t energy = 1;
constexpr std::size_t velocity = 2;

template <class Number>
Number minmod(Number a, Number b) {
  return std::max(std::min(a, b), std::min(std::max(a, b), Number{}));
}

/// Half of Koren's slope towards a face, from the steps behind and ahead of a cell.
double koren(double behind, double ahead) {
  return minmod(minmod(behind, ahead), (behind + 2 * ahead) / 6);
}

/// The gas of one cell. `Number` is double, or DualNumber for the tangent.
template <class Number, std::size_t axes>
struct Gas {
  static constexpr std::size_t fields = 2 + axes;
  using Cell = std::array<Number, fields>;

  explicit Gas(const GasFlow& flow)
      : heat_ratio(flow.heat_ratio), heat_capacity(1 / (flow.heat_ratio - 1)) {}

  Cell conserved(const Cell& w) const {
    Cell u = {w[density], heat_capacity * w[pressure]};
#pragma GCC unroll 2
    for (std::size_t b = velocity; b < fields; ++b) {
      u[b] = w[density] * w[b];
      u[energy] = u[energy] + 0.5 * (u[b] * w[b]);
    }
    return u;
  }

  Cell primitive(const Cell& u) const {
    Cell w = u;
#pragma GCC unroll 2
    for (std::size_t b = velocity; b < fields; ++b) {
      w[b] = u[b] / u[density];
      w[pressure] = w[pressure] - 0.5 * (u[b] * w[b]);
    }
    w[pressure] = (heat_ratio - 1) * w[pressure];
    return w;
  }

  Number sound_speed(const Cell& w) const {
    using std::sqrt;
    return sqrt(heat_ratio * w[pressure] / w[density]);
  }

  /// |V| + sound speed, along the first velocity.
  Number signal_speed(const Cell& w) const {
    using std::abs;
    return abs(w[velocity]) + sound_speed(w);
  }

  /// Rusanov's flux along the first velocity, between two primitive states. `speed` is the larger
  /// of their signal speeds.
  Cell flux(const Cell& left, const Cell& right, Number speed) const {
    const Cell u_left = conserved(left);
    const Cell u_right = conserved(right);
    // (F(left) + F(right) - speed (U_right - U_left)) / 2, with F = V U + (0, p V, p, 0)
    const Number from_left = 0.5 * (left[velocity] + speed);
    const Number from_right = 0.5 * (right[velocity] - speed);
    Cell f;
#pragma GCC unroll 4
    for (std::size_t b = 0; b < fields; ++b) f[b] = from_left * u_left[b] + from_right * u_right[b];
    f[energy] =
        f[energy] + 0.5 * (left[pressure] * left[velocity] + right[pressure] * right[velocity]);
    f[velocity] = f[velocity] + 0.5 * (left[pressure] + right[pressure]);
    return f;
  }

  /// The HLLC flux of Toro, Spruce and Speares, with Davis's speeds.
  Cell sharp_flux(const Cell& left, const Cell& right, Number sound_left,
                  Number sound_right) const {
    const Number slowest = std::min(left[velocity] - sound_left, right[velocity] - sound_right);
    const Number fastest = std::max(left[velocity] + sound_left, right[velocity] + sound_right);
    const Number mass_left = left[density] * (slowest - left[velocity]);
    const Number mass_right = right[density] * (fastest - right[velocity]);
    const Number contact = (right[pressure] - left[pressure] + mass_left * left[velocity] -
                            mass_right * right[velocity]) /
                           (mass_left - mass_right);
    const Cell& w = contact >= 0 ? left : right;
    const Number wave = contact >= 0 ? std::min(slowest, 0.0) : std::max(fastest, 0.0);
    // F* = (contact (wave U - F) + wave p* (0, contact, 1, 0)) / (wave - contact), which at wave =
    // 0 is F.
    const Number relative = wave - w[velocity];
    const Number star = w[pressure] + w[density] * relative * (contact - w[velocity]);
    const Number share = 1 / (wave - contact);
    Cell f = conserved(w);
#pragma GCC unroll 4
    for (std::size_t b = 0; b < fields; ++b) f[b] *= share * contact * relative;
    f[energy] += share * contact * (wave * star - w[pressure] * w[velocity]);
    f[velocity] += share * (wave * star - contact * w[pressure]);
    return f;
  }

  double heat_ratio;
  double heat_capacity;
};

/// A frame as it is stepped.
template <class Number, std::size_t axes, bool is_sharp = false>
class Stepper {
 public:
  /// Shape: frame, with a last axis of (value, slope) for dual numbers.
  Stepper(const GasFlow& flow, const Tensor& frame)
      : flow_(flow), gas_(flow), shape_(frame.sizes().vec()), w_(flow.cells.size()) {
    if (frame.nbytes() != w_.size() * sizeof(Cell)) {
      throw std::invalid_argument("a frame of shape " + describe(shape_) + " is not of this flow");
    }
    std::memcpy(static_cast<void*>(w_.data()), frame.contiguous().const_data_ptr<double>(),
                frame.nbytes());
    u_.reserve(w_.size());
    for (const Cell& w : w_) u_.push_back(gas_.conserved(w));
  }

  Tensor frame() const {
    Tensor result = at::empty(shape_, at::kDouble);
    std::memcpy(result.data_ptr<double>(), w_.data(), result.nbytes());
    return result;
  }

  double signal_rate() const {
    std::array<double, axes> top{};
    for (const Cell& w : w_) {
      const double rho = value_of(w[density]);
      const double p = value_of(w[pressure]);
      if (!(rho > 0) || !(p > 0)) return NAN;
      const double sound = std::sqrt(flow_.heat_ratio * p / rho);
      for (std::size_t axis = 0; axis < axes; ++axis) {
        top[axis] = std::max(top[axis], std::abs(value_of(w[velocity + axis])) + sound);
      }
    }
    double rate = 0;
    for (std::size_t axis = 0; axis < axes; ++axis) {
      const double dx = flow_.cells.lines[axis].spacing();
      rate += top[axis] / dx + 2 * flow_.normal_viscosity() / (dx * dx);
    }
    return rate;
  }

  void step(double h) {
    // U* = U + h L(U)
    stage_ = u_;
    add_fluxes(h);
    for (std::size_t p = 0; p < w_.size(); ++p) w_[p] = gas_.primitive(stage_[p]);
    // U <- (U + U* + h L(U*)) / 2
    add_fluxes(h);
    for (std::size_t p = 0; p < w_.size(); ++p) {
#pragma GCC unroll 4
      for (std::size_t b = 0; b < fields; ++b) u_[p][b] = 0.5 * (u_[p][b] + stage_[p][b]);
      w_[p] = gas_.primitive(u_[p]);
    }
  }

 private:
  static constexpr std::size_t fields = Gas<Number, axes>::fields;
  using Cell = typename Gas<Number, axes>::Cell;
  struct Face {
    Cell left;
    Cell right;
    std::array<Number, is_sharp ? 2 : 1> speeds;
  };
  /// Cells beyond each end of a line.
  static constexpr int64_t ghosts = 2;

  /// stage += h L(w).
  void add_fluxes(double h) {
    const int64_t ny = axes == 2 ? flow_.cells.lines.back().points : 1;
    for (int64_t j = 0; j < ny; ++j) add_line<0>(j, ny, h);
    if constexpr (axes == 2) {
      for (int64_t i = 0; i < flow_.cells.lines[0].points; ++i) add_line<1>(i * ny, 1, h);
    }
  }

  /// A cell with the velocity along `axis` first. This is its own inverse.
  template <std::size_t axis>
  static Cell turned(Cell cell) {
    if constexpr (axis > 0) std::swap(cell[velocity], cell[velocity + axis]);
    return cell;
  }

  /// The flux differences along the line of cells `first`, `first + stride`, ...
  template <std::size_t axis>
  [[gnu::flatten]] void add_line(int64_t first, int64_t stride, double h) {
    const int64_t n = flow_.cells.lines[axis].points;
    line_.resize(n + 2 * ghosts);
    Cell* const w = line_.data() + ghosts;
    for (int64_t i = 0; i < n; ++i) w[i] = turned<axis>(w_[first + i * stride]);
    for (int64_t g = 1; g <= ghosts; ++g) {
      w[-g] = w[flow_.is_periodic ? n - g : 0];
      w[n - 1 + g] = w[flow_.is_periodic ? g - 1 : n - 1];
    }

    // Face i lies between cells i - 1 and i. Short loops let the square roots overlap.
    faces_.resize(n + 3);
    Face* const faces = faces_.data() + 1;
    for (int64_t i = -1; i <= n; ++i) {
#pragma GCC unroll 4
      for (std::size_t b = 0; b < fields; ++b) {
        const Number behind = w[i][b] - w[i - 1][b];
        const Number ahead = w[i + 1][b] - w[i][b];
        if constexpr (is_sharp) {
          faces[i].right[b] = w[i][b] + koren(-ahead, -behind);
          faces[i + 1].left[b] = w[i][b] + koren(behind, ahead);
        } else {
          const Number half_slope = 0.5 * minmod(behind, ahead);
          faces[i].right[b] = w[i][b] - half_slope;
          faces[i + 1].left[b] = w[i][b] + half_slope;
        }
      }
    }
    const Gas<Number, axes> gas = gas_;
    for (int64_t i = 0; i <= n; ++i) {
      auto& [left, right, speeds] = faces[i];
      if constexpr (is_sharp) {
        speeds = {gas.sound_speed(left), gas.sound_speed(right)};
      } else {
        speeds = {std::max(gas.signal_speed(left), gas.signal_speed(right))};
      }
    }

    const double dx = flow_.cells.lines[axis].spacing();
    const double ratio = h / dx;
    const std::array<double, 2> friction = {flow_.normal_viscosity() / dx, flow_.eta / dx};
    Cell flux_behind{};
    for (int64_t i = 0; i <= n; ++i) {
      const auto& [left, right, speeds] = faces[i];
      Cell flux;
      if constexpr (is_sharp) {
        flux = gas.sharp_flux(left, right, speeds[0], speeds[1]);
      } else {
        flux = gas.flux(left, right, speeds[0]);
      }

      // Momentum b loses rho nu_b dV_b/dn, and the energy that times V_b.
      const Number rho = 0.5 * (w[i - 1][density] + w[i][density]);
#pragma GCC unroll 2
      for (std::size_t b = velocity; b < fields; ++b) {
        const Number stress = friction[b - velocity] * rho * (w[i][b] - w[i - 1][b]);
        flux[b] = flux[b] - stress;
        flux[energy] = flux[energy] - 0.5 * stress * (w[i - 1][b] + w[i][b]);
      }

      flux = turned<axis>(flux);
      if (i > 0) {
        Cell& u = stage_[first + (i - 1) * stride];
#pragma GCC unroll 4
        for (std::size_t b = 0; b < fields; ++b) u[b] = u[b] - ratio * (flux[b] - flux_behind[b]);
      }
      flux_behind = flux;
    }
  }

  const GasFlow& flow_;
  Gas<Number, axes> gas_;
  std::vector<int64_t> shape_;
  std::vector<Cell> w_;
  std::vector<Cell> u_;
  std::vector<Cell> stage_;
  std::vector<Cell> line_;
  std::vector<Face> faces_;
};

template <class Number, std::size_t axes, bool is_sharp = false>
Tensor cross_interval(const GasFlow& flow, const GasSteps& steps, const Tensor& frame) {
  // A nearly empty cell needs tiny steps only until it fills. A frame that, after this many steps,
  // still needs this many times as many as the initial state, is given up.
  constexpr double patience = 64;
  constexpr double aim = is_sharp ? 2 * aimed_courant : aimed_courant;
  constexpr std::pair band =
      is_sharp ? std::pair(0.8 * aim, 1.1 * aim) : std::pair(least_courant, most_courant);
  const auto steps_for = [](double span, double rate) {
    return std::max(std::ceil(span * rate / aim), 1.0);
  };
  const double most = patience * (1 + steps.interval * steps.usual_rate / aimed_courant);
  Stepper<Number, axes, is_sharp> stepper(flow, frame);
  double rate = stepper.signal_rate();
  double left = steps.count ? *steps.count : steps_for(steps.interval, rate);
  double h = steps.interval / left;
  for (int64_t taken = 0; left > 0 && std::isfinite(rate); ++taken) {
    if (!steps.count) {
      if (h * rate < band.first || h * rate > band.second) {
        const double remaining = h * left;
        left = steps_for(remaining, rate);
        h = remaining / left;
      }
      if (taken >= patience && taken + left > most) break;
    }
    stepper.step(h);
    rate = stepper.signal_rate();
    --left;
  }
  return left == 0 && std::isfinite(rate) ? stepper.frame() : at::full_like(frame, NAN);
}

}  // namespace

double GasFlow::signal_rate(const Tensor& frame) const {
  return cells.lines.size() == 1 ? Stepper<double, 1>(*this, frame).signal_rate()
                                 : Stepper<double, 2>(*this, frame).signal_rate();
}

Tensor GasFlow::conserved(const Tensor& frames) const {
  const Tensor rho = frames.narrow(-1, density, 1);
  const Tensor v = frames.slice(-1, velocity);
  const Tensor kinetic = (rho * v * v).sum(-1, /*keepdim=*/true) / 2;
  return at::cat({rho, frames.narrow(-1, pressure, 1) / (heat_ratio - 1) + kinetic, rho * v}, -1);
}

Tensor GasFlow::primitive(const Tensor& frames) const {
  const Tensor rho = frames.narrow(-1, density, 1);
  const Tensor v = frames.slice(-1, velocity) / rho;
  const Tensor kinetic = (rho * v * v).sum(-1, /*keepdim=*/true) / 2;
  return at::cat({rho, (heat_ratio - 1) * (frames.narrow(-1, energy, 1) - kinetic), v}, -1);
}

Tensor advance_gas(const GasFlow& flow, const GasSteps& steps, const Tensor& frame) {
  const int64_t axes = std::ssize(flow.cells.lines);
  if (steps.is_sharp) {
    return (axes == 1 ? cross_interval<double, 1, true>
                      : cross_interval<double, 2, true>)(flow, steps, frame);
  }
  if (frame.dim() == axes + 1) {
    return (axes == 1 ? cross_interval<double, 1> : cross_interval<double, 2>)(flow, steps, frame);
  }
  return (axes == 1 ? cross_interval<DualNumber, 1> : cross_interval<DualNumber, 2>)(flow, steps,
                                                                                     frame);
}

}  // namespace residua
