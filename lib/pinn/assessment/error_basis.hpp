#pragma once

#include "pinn/gauss_newton/fitted_window.hpp"

namespace residua {

/// The functions in which a network's error is sought: its derivatives by some of its parameters.
/// Training has left little error along the network's own, so it gets further units, which are read
/// too faintly to change its function.
struct ErrorBasis {
  FittedWindow window;
  /// The parameters, rising, with every learned one among them. Shape: [K], int64.
  Tensor columns;
};

/// About `count` functions. A network that `networks` can widen is widened, by at least one unit.
/// Any other gets a second network beside it, of sines, and a large one gives only a sample of its
/// own parameters.
ErrorBasis error_basis(const Problem& part, const FittedWindow& window,
                       const NetworkFamily* networks, int64_t count, const RandomStream& random);

}  // namespace residua
