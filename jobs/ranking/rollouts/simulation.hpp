#pragma once

#include <functional>
#include <string>

#include "core/random.hpp"
#include "solvers/discretization/grid.hpp"
#include "solvers/tangent/family.hpp"

namespace residua {

/// Random trajectories from our own solvers, which stand in for one of PDEBench's files.
struct Simulation {
  /// For people: "shock tubes".
  std::string subject{};
  /// `physics`, and whatever else its family needs but the lengths and the duration.
  Value attributes{};
  /// The scalar inputs, which all samples share.
  CaseInputs parameters{};
  /// Those that are kept: every `refinement`-th of the solver's, along each axis.
  BoxGrid cells{};
  int64_t refinement = 1;
  int64_t fields = 0;
  int64_t frames = 0;
  double duration = 0;
  /// Shape: [the solver's cells, fields].
  std::function<Tensor(RandomStream, const BoxGrid&)> draw_initial{};
  /// Roughly what one trajectory takes on one core.
  double seconds = 0;

  /// The root attributes of a library on these cells that spans the last `intervals` of a sample.
  Value attributes_over(int64_t intervals) const;
  /// In float32. Shape: [frames, cells, fields]. Throws SolveFailure.
  Tensor trajectory(const RandomStream& random) const;
};

/// Diffusion-reaction from a standard normal value in each cell, with PDEBench's coefficients.
/// Throws InputError.
Simulation read_two_field_simulation(const Settings& table);

/// Compressible flow, by `kind`. Throws InputError.
///
/// - shock_tube: on [0, 1] with outflow, two constant states that meet at 0.3 to 0.7. Each has rho
///   and p log-uniform in 0.1 to 1, and Vx uniform in -0.5 to 0.5.
/// - random_periodic: on the periodic unit square, rho = 1 + s / 10, p = 0.6 (1 + s / 10), whose
///   sound speed is about 1, and V = mach (s, s) / sqrt(2). Each s is a field of its own with unit
///   RMS, of the waves 0 < |k| <= 4 with standard normal coefficients over |k|.
Simulation read_flow_simulation(const Settings& table);

/// Roughly what one direct solve of `intervals` takes on one core, for a library with these
/// attributes and scalar inputs.
double direct_solve_seconds(const Value& attributes, const CaseInputs& parameters,
                            at::IntArrayRef cells, int64_t intervals);

}  // namespace residua
