#pragma once

#include <functional>

#include "solvers/tangent/timeline.hpp"

namespace residua {

/// One case's integrator, before its number of substeps is settled.
struct ExplicitScheme {
  std::function<std::unique_ptr<FrameMap>(int64_t substeps)> map;
  /// The number that limits stability at a frame, if one step spanned the whole frame interval.
  std::function<double(const Tensor& frame)> courant;
  /// n substeps are stable while courant / n stays below this.
  double limit = 0;
  /// For messages: that number's formula, and what it depends on in this case.
  std::string formula{};
  std::string subject{};
  /// The steps in all that an automatic choice may take.
  int64_t most = most_steps;
};

/// Throws InputError if the given `substeps` is unstable at `initial`, or if none is given and
/// stability alone would take too many.
void require_stable(const ExplicitScheme& scheme, const Timeline& time, const Tensor& initial);

/// The scheme with the given `substeps`, checked by `require_stable`.
///
/// Where none is given, the map chooses on first use. From the fewest that are stable, it doubles
/// them until the solution's last frame changes by less than the tolerance and every frame has a
/// twofold margin of stability. So the choice depends on the case's inputs alone, and costs about
/// two direct solves. That first use throws SolveFailure if `scheme.most` do not suffice.
std::unique_ptr<FrameMap> frame_map(const ExplicitScheme& scheme, const Timeline& time,
                                    const Tensor& initial);

/// The failure of a tangent solve whose anchor reaches `peak`, as in "|u| = 31", and so lies
/// `excess` times beyond the stability limit of `substeps`.
SolveFailure unstable_anchor(const std::string& peak, int64_t substeps, double excess);

}  // namespace residua
