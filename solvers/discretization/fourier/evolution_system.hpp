#pragma once

#include "solvers/discretization/fourier/evolution.hpp"
#include "solvers/discretization/fourier/spectral_system.hpp"

namespace residua {

/// A problem's own equations in Fourier space. L holds the terms that are linear with constant
/// coefficients.
class EvolutionSystem final : public SpectralSystem {
 public:
  struct Options {
    /// Whether the rates beyond a wall are made the image of those inside it.
    bool mirrors = false;
    /// Whether the two-thirds rule masks the argument and the result of an N that is a nonlinear
    /// transport. It never masks the state itself.
    bool dealiases = false;
    Tensor columns{};  ///< As for `add_columns`, or undefined.
  };

  EvolutionSystem(Evolution evolution, const BoxGrid& grid, const Options& options);

  void rest(double t, ConstValues w, Values out) override;
  void tangent(ConstValues z, Values out) override;

  /// The state that [initial] gives.
  Tensor start(double t);
  Spectrum spectrum_at(double t, ConstValues w, const Derivative& derivative) const;

  /// How fast N' can change a state near these values: the spectral radius of the bounds on its
  /// blocks. The couplings of L join them, so that u_tt = a(x) u_xx counts as a wave.
  double fastest_rate(double t, const Tensor& values);

 private:
  using Collocated = std::map<Derivative, Tensor>;

  /// Every derivative that N names, at the collocation points.
  Collocated collocated(ConstValues w);
  std::vector<Tensor> evaluate(const Program& program);
  void store_rate(const Tensor& values, int component, Values out);

  Evolution evolution_;
  bool mirrors_;
  double t_ = 0;  // Of the last `rest`, as is the state.
  Collocated state_;
};

}  // namespace residua
