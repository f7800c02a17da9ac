#pragma once

#include <functional>

#include "solvers/tangent/timeline.hpp"

namespace residua {

/// One case's integrator, before its number of substeps is settled.
struct StepScheme {
  std::function<FrameMap(EqualSteps)> map{};
  /// Steps of size h are stable at a frame while h times this rate stays below `limit`.
  std::function<double(double t, const Tensor& frame)> rate{};
  double limit = 1;
  /// For messages: that product's formula, what it depends on in this case, and an end for
  /// remedies.
  std::string formula{};
  std::string subject{};
  std::string hint{};
  /// The steps in all that an automatic choice may take.
  int64_t most = most_steps;
};

/// Throws InputError if the given `substeps` is unstable at `initial`, or if none is given and
/// stability alone would take too many.
void require_stable(const StepScheme& scheme, const Timeline& time, const Tensor& initial);

/// The scheme with the given `substeps`, checked by `require_stable`. Its tangent throws
/// SolveFailure at a frame beyond the limit of stability.
///
/// Where none is given, the map chooses on first use. From the fewest that are stable, it doubles
/// them until the solution's last frame changes by less than the tolerance and every frame has a
/// twofold margin of stability. So the choice depends on the case's inputs alone, and costs about
/// two direct solves. That first use throws SolveFailure if `scheme.most` do not suffice.
FrameMap frame_map(const StepScheme& scheme, const Timeline& time, const Tensor& initial);

}  // namespace residua
