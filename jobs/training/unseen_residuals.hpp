#pragma once

#include "pinn/trained_window.hpp"

namespace residua {

/// Each family's RMS residual as the problem writes it, without weights or sizes, on random points
/// from a stream that training never draws from. A data family has no points but its observations.
/// Windows are pooled, and the first alone has initial families. It is NaN if a residual is not
/// finite at more than a few points. Shape: [families], float64, on the CPU.
Tensor unseen_residuals(const Problem& problem, const std::vector<TrainedWindow>& windows,
                        int64_t seed);

}  // namespace residua
