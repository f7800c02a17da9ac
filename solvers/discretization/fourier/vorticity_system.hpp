#pragma once

#include <array>

#include "solvers/discretization/fourier/spectral_system.hpp"
#include "solvers/discretization/incompressible_flow.hpp"

namespace residua {

/// An IncompressibleFlow in a periodic box, by its vorticity, with the two-thirds rule. The
/// vorticity's mean is always zero, so the first mode holds the mean velocity instead, times the
/// longest wave's number. The modes beyond the rule stay in the state, so that a start or a force
/// too fine for two resolutions is not dropped by both alike.
class VorticitySystem final : public SpectralSystem {
 public:
  /// `velocity` gives the two components at the start.
  VorticitySystem(IncompressibleFlow flow, Program velocity, const BoxGrid& grid);

  void rest(double t, ConstValues w, Values out) override;
  void tangent(ConstValues z, Values out) override;

  Tensor start(double t);
  /// Of a field's derivative in space. The pressure has a mean of zero.
  Spectrum spectrum_at(double t, ConstValues w, const Derivative& derivative);

 private:
  using VectorSpectrum = std::array<Spectrum, 2>;
  struct Wave {
    double x;
    double y;
    double inverse_square;
    bool interacts;
  };

  Spectrum analyse(const Tensor& values);
  /// The curl and the mean of a vector field.
  Tensor state_of(const VectorSpectrum& field) const;
  Spectrum velocity_of(ConstValues w, int component) const;
  /// At the collocation points, from the modes that interact.
  std::array<Tensor, 2> masked_velocity(ConstValues w);
  /// out = -inertia ((v^2 - u^2)_xy + (uv)_xx - (uv)_yy) / mass
  void advect(const Tensor& difference, const Tensor& product, Values out);
  Spectrum pressure_of(double t, ConstValues w);
  void update_force(double t);

  IncompressibleFlow flow_;
  Program start_;
  std::vector<Wave> waves_;
  double mean_scale_;
  std::array<Tensor, 2> velocity_;  // Of the last `rest`.
  Tensor force_values_;
  VectorSpectrum force_;
  Tensor forcing_;
};

/// Both components of a problem's initial velocity. Throws NotCovered unless that is all that a
/// flow in a periodic box is given, and has no divergence.
Program initial_velocity(const Problem& problem, const IncompressibleFlow& flow);

}  // namespace residua
