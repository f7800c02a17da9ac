#pragma once
// The proxies of periodic cases: direct solves by a Fourier method with exponential steps, in
// batches. That is cheaper here than a tangent solve, which takes the same steps with twice the
// transforms. The library's grid does not bind it: a case gets the modes, the steps and the
// precision that its own spectrum and the wanted error ask for.

#include "solvers/tangent/periodic/model.hpp"

namespace residua {

/// What to do where the steps stay unstable.
enum class WhenStiff {
  persist,
  give_up  ///< After a few thousand, since implicit steps are at hand.
};

std::unique_ptr<ProxySolver> batched_solver(std::shared_ptr<const PeriodicModel> model,
                                            std::vector<CaseInputs> cases, at::Device device,
                                            WhenStiff when_stiff);

}  // namespace residua
