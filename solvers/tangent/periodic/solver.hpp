#pragma once
// The proxies of periodic cases: direct solves by a Fourier method with exponential steps, in
// batches. That is cheaper here than a tangent solve, which takes the same steps with twice the
// transforms. The library's grid does not bind it: a case gets the modes, the steps and the
// precision that its own spectrum and the wanted error ask for.

#include "solvers/tangent/periodic/climb.hpp"

namespace residua {

std::unique_ptr<ProxySolver> batched_solver(std::shared_ptr<const PeriodicModel> model,
                                            std::vector<CaseInputs> cases, at::Device device,
                                            Fallback fallback);

}  // namespace residua
