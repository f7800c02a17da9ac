#pragma once
// A PeriodicForm mode by mode, with its constraints solved for p. Where they leave p free, as they
// do the mean of a pressure or of a stream function, it is zero.

#include <optional>

#include "solvers/discretization/fourier/mode_matrix.hpp"
#include "solvers/discretization/fourier/periodic_form.hpp"

namespace residua {

/// With g the series of the outputs, summed over the steady terms and the stages:
///
///     w_t = linear w + to_rates g,        (w, p) = unknowns (w, to_offsets g).
struct ModeSymbols {
  struct Part {
    ModeMatrix arguments{};  ///< From (w, offsets) to each derivative that a stage names.
    ModeMatrix to_rates{};
    ModeMatrix to_offsets{};
  };

  /// Only the modes within `interacting`, if that is given, enter the stages and gain from them.
  /// Shape of `numbers`: [cases, numbers].
  ModeSymbols(const PeriodicForm& form, const Band& band, const Tensor& numbers,
              const std::optional<Band>& interacting = {});

  ModeMatrix linear;
  ModeMatrix unknowns;
  /// Onto the w that satisfy the hidden constraints.
  ModeMatrix projection;
  Part steady;
  std::vector<Part> stages;
};

/// The largest real part on the diagonal of L. It broadcasts to [cases, modes].
Tensor growth_rates(const PeriodicForm& form, const Band& band, const Tensor& numbers);

/// Throws NotCovered if, with the first case's numbers, the constraints leave p free in most modes.
void require_determined(const PeriodicForm& form, const Tensor& numbers);

}  // namespace residua
