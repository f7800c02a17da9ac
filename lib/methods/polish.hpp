#pragma once
// The polish: a Gauss-Newton method in residual space, which needs a network that is already near
// a solution. Nothing here reads back from the device.

#include <array>

#include "core/settings.hpp"
#include "core/state.hpp"
#include "methods/gauss_newton_step.hpp"

namespace residua {

struct PolishConstants {
  int64_t rows = 1024;
  /// The rows are chosen from this many times as many, with a preference for large residuals.
  int64_t pool = 4;
  int64_t search_rows = 2048;
  double momentum = 0.97;
  /// lambda / Phi: at first, and its bounds.
  double damping = 10;
  double damping_min = 0.1;
  double damping_max = 1e6;

  /// Throws InputError.
  static PolishConstants read(const Settings& table);
};

class Polish {
 public:
  /// The lengths a that the search tries.
  static constexpr std::array lengths = {0.0, 0.5, 0.15, 0.04};

  Polish(const PolishConstants& constants, at::Device device);

  /// The next parameters: theta's own bits if no length is better. Shapes: [P] -> [P].
  Tensor step(const Tensor& theta, const Constraints& constraints, const RandomStream& random);

  /// Forgets the momentum and the damping.
  void restart();
  /// How many steps took each of the lengths.
  const Tensor& taken() const { return taken_; }

  State state() const;
  void restore(const State& state);

 private:
  void adapt(const Tensor& choice);

  PolishConstants constants_;
  Tensor p_;  ///< Empty before a network's first step.
  Tensor damping_;
  Tensor has_stalled_;
  Tensor taken_;
};

}  // namespace residua
