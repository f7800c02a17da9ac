#pragma once
// The discrete equation, stated once for any arithmetic: doubles solve it, and intervals prove
// bounds about it.

#include <vector>

#include "solvers/discretization/elliptic/framing.hpp"

namespace residua {

/// How a face takes its diffusion from the two entries beside it.
enum class FaceAverage { arithmetic, harmonic };

/// -div(a grad u) + lambda u + gamma u^3 = f, with u = 0 on the walls.
struct SteadyEquation {
  BoxGrid grid;
  FaceAverage average = FaceAverage::arithmetic;
  Tensor diffusion;  ///< a. Shape: stored.
  Tensor forcing;    ///< f, whose entries on the walls are unused. Shape: stored.
  double lambda = 0;
  double gamma = 0;
  /// Of a centred grid: u = 0 holds this far beyond the walls instead.
  double wall_offset = 0;

  /// What that leaves of the conductance to a wall: h / (h + 2 offset).
  template <class Number>
  Number wall_share(int axis) const {
    const auto h = grid.lines[axis].spacing<Number>();
    return h / (h + 2 * wall_offset);
  }
};

/// The five-point form of an equation, on framed fields:
///
///     (A u)_P = sum over the neighbours Q of c_PQ (u_P - u_Q),    c_PQ = mean(a_P, a_Q) / h^2
///
/// A wall that is not stored has the a of the entry beside it, and one that is half a spacing away
/// has twice the conductance c, times the `wall_share`.
template <class Number>
class SteadyStencil {
 public:
  explicit SteadyStencil(const SteadyEquation& equation)
      : grid_(equation.grid),
        stride_(framed(grid_, 1)),
        conductances_{conductances_along(0, equation), conductances_along(1, equation)},
        framed_forcing_(add_frame(grid_, equation.forcing)),
        forcing_(framed_forcing_.const_data_ptr<double>()),
        lambda_(equation.lambda),
        gamma_(equation.gamma) {}

  const BoxGrid& grid() const { return grid_; }

  /// c between entry p and the next one along an axis.
  const Number& conductance(int axis, int64_t p) const { return conductances_[axis][p]; }

  /// A_pp.
  Number diagonal(int64_t p) const {
    return conductance(0, p) + conductance(0, p - stride_) + conductance(1, p) +
           conductance(1, p - 1);
  }

  /// (A u)_p. Differences come first, which keeps the small fluxes of a large conductance accurate.
  Number diffusion(const double* u, int64_t p) const {
    const Number here = u[p];
    return (conductance(0, p) * (here - u[p + stride_]) +
            conductance(0, p - stride_) * (here - u[p - stride_])) +
           (conductance(1, p) * (here - u[p + 1]) + conductance(1, p - 1) * (here - u[p - 1]));
  }

  /// lambda + share gamma u^2. The share is 1 in F, 3 in F' and 3/4 in the certificate's M.
  Number reaction(double share, double u) const { return lambda_ + gamma_ * u * u * share; }

  /// F(u)_p = (A u)_p + lambda u_p + gamma u_p^3 - f_p.
  Number defect(const double* u, int64_t p) const {
    return diffusion(u, p) + reaction(1, u[p]) * u[p] - forcing_[p];
  }

 private:
  static std::vector<Number> conductances_along(int axis, const SteadyEquation& equation) {
    const BoxGrid& grid = equation.grid;
    const Tensor coefficient = frame_coefficient(grid, equation.diffusion);
    const double* a = coefficient.const_data_ptr<double>();
    const int64_t step = axis == 0 ? framed(grid, 1) : 1;
    const int64_t last = framed(grid, axis) - 2;
    const Number one = 1.0;
    const Number two = 2.0;
    const auto h = grid.lines[axis].spacing<Number>();
    const Number inner = one / (h * h);
    Number outer = grid.lines[0].layout == PointLayout::centres ? two * inner : inner;
    if (equation.wall_offset > 0) outer = outer * equation.wall_share<Number>(axis);

    std::vector<Number> c(coefficient.numel());
    const int64_t stride = framed(grid, 1);
    for (int64_t i = 0; i + 1 < framed(grid, 0); ++i) {
      for (int64_t j = 0; j + 1 < stride; ++j) {
        const int64_t p = i * stride + j;
        const int64_t face = axis == 0 ? i : j;
        const Number mean = equation.average == FaceAverage::harmonic
                                ? two / (one / a[p] + one / a[p + step])
                                : (Number(a[p]) + a[p + step]) * 0.5;
        c[p] = mean * (face == 0 || face == last ? outer : inner);
      }
    }
    return c;
  }

  BoxGrid grid_;
  int64_t stride_;
  std::array<std::vector<Number>, 2> conductances_;
  Tensor framed_forcing_;
  const double* forcing_;
  Number lambda_;
  Number gamma_;
};

}  // namespace residua
