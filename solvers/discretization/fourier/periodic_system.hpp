#pragma once

#include <memory>

#include "solvers/discretization/fourier/periodic_rates.hpp"
#include "solvers/discretization/system.hpp"

namespace residua {

/// One case of a PeriodicForm on a given grid, for the integrators that take any system. The state
/// is [mode, component, real or imaginary part], over all the grid's modes. Where the form needs
/// it, the two-thirds rule masks the argument and the result of N, but neither the steady terms nor
/// the state. Values at the points have the shape [grid, components].
class PeriodicSystem final : public SemilinearSystem {
 public:
  PeriodicSystem(std::shared_ptr<const PeriodicForm> form, const PeriodicData& data,
                 const std::vector<int64_t>& points);

  /// It projects onto the hidden constraints.
  Tensor from_points(const Tensor& values) override;
  Tensor to_points(const Tensor& w) override;
  void rest(double t, ConstValues w, Values out) override;
  void tangent(ConstValues z, Values out) override;

  /// The data's initial values as they are. Shape: [grid, components].
  const Tensor& initial() const { return initial_; }
  /// The series of every unknown of the form. Shape: [unknowns, modes].
  Tensor unknowns(double t, const Tensor& w);
  /// How those of the last call change along z.
  Tensor unknowns_tangent(const Tensor& z);

  /// About the spectral radius of N' at a state, by power iteration.
  double fastest_rate(double t, const Tensor& w);

 private:
  /// A view. Shape: [components, modes].
  Tensor series_in(ConstValues w) const;
  Modes flat(const Tensor& series) const;
  Tensor stacked(const Modes& fields) const;

  std::shared_ptr<const PeriodicForm> form_;
  BandTransform transform_;
  ModeSymbols symbols_;
  PeriodicRates rates_;
  ModeOperator projection_;
  Tensor initial_;
};

}  // namespace residua
