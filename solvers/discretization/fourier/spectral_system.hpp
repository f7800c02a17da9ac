#pragma once

#include <map>

#include "solvers/discretization/fourier/basis.hpp"
#include "solvers/discretization/system.hpp"

namespace residua {

/// Fourier collocation of some components, to which a subclass gives its L and N. The state is
/// [mode, component, real or imaginary part], so each mode has one block of L. Values at the points
/// have the shape [grid, components].
class SpectralSystem : public SemilinearSystem {
 public:
  Tensor from_points(const Tensor& values) final;
  Tensor to_points(const Tensor& w) final;

  FourierBasis& basis() { return basis_; }
  /// Of a component's derivative in space.
  Spectrum spectrum_of(ConstValues w, int component, const MultiIndex& orders = {}) const;

 protected:
  /// A term of L: the rate of component `row` gains a multiple of a derivative of `column`.
  struct Coupling {
    int row;
    int column;
    double coefficient;
    MultiIndex orders;
  };

  SpectralSystem(FourierBasis basis, int components);

  void set_couplings(const std::vector<Coupling>& couplings);
  /// From now on, a `filter` masks the modes beyond the two-thirds rule.
  void dealias() { dealiases_ = true; }
  /// The symbol of a derivative, for the argument or the result of N.
  const Spectrum& filter(const MultiIndex& orders);

  /// field = IFFT(factor w_component)
  void collocate(ConstValues w, int component, const Spectrum& factor, Values field);
  /// w_component = factor FFT(field)
  void store(ConstValues field, int component, const Spectrum& factor, Values w);

  /// The collocation points at time t, then any columns. The next call reuses the tensor.
  const Tensor& points(double t);
  /// Appends values that expressions read as further coordinates. Shape: [points, k].
  void add_columns(const Tensor& columns);

 private:
  FourierBasis basis_;
  int components_;
  bool dealiases_ = false;
  std::map<MultiIndex, Spectrum> filters_;
  Spectrum ones_;
  Tensor points_;
};

}  // namespace residua
