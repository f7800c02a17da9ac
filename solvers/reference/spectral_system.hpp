#pragma once

#include <map>
#include <span>
#include <vector>

#include "solvers/reference/evolution.hpp"
#include "solvers/reference/fourier_grid.hpp"
#include "solvers/reference/imex.hpp"

namespace residua {

/// An evolution in Fourier space. The state is [mode, component, real or imaginary part], so each
/// mode has one block of L.
class SpectralSystem : public SemilinearSystem {
 public:
  /// With `mirrors`, the rates beyond a wall are the image of those inside it. The evolution and
  /// the grid must outlive it.
  SpectralSystem(const Evolution& evolution, FourierGrid& grid, bool mirrors);

  /// The numbers in a state.
  std::size_t size() const { return grid_.modes() * width_; }

  Tensor linear_blocks() const override;
  void rest(double t, std::span<const double> w, std::span<double> rate) override;
  /// rate = N(t, w), and tangent = N'(t, w) z.
  void linearise(double t, std::span<const double> w, std::span<const double> z,
                 std::span<double> rate, std::span<double> tangent);
  /// A component's `slopes` at the collocation points.
  std::vector<Tensor> slopes(std::size_t component, double t, std::span<const double> w);

  std::vector<double> start(double t);
  Spectrum spectrum_of(const Derivative& derivative, std::span<const double> w);
  /// Sets one component of w from its values at the collocation points.
  void store(const Tensor& values, std::size_t component, std::span<double> w);

 private:
  /// A state, with those of its derivatives that have been taken to the collocation points.
  struct Collocated {
    std::span<const double> w;
    std::map<Derivative, Tensor> known{};
  };

  std::vector<Tensor> values_for(const Program& program, Collocated& state);
  void store_rate(const Tensor& values, std::size_t component, std::span<double> rate);

  const Evolution& evolution_;
  FourierGrid& grid_;
  int64_t width_;
  bool mirrors_;
  std::map<MultiIndex, Spectrum> symbols_;
};

}  // namespace residua
