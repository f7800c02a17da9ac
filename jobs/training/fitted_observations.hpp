#pragma once

#include <vector>

#include "core/state.hpp"
#include "pinn/trained_window.hpp"

namespace residua {

/// For a figure: under the index of each family of observations, its `points`, [n, axes], and what
/// was `observed` and is `fitted` there, [n]. Of more than 2,000 it keeps that many, evenly spread.
State fitted_observations(const Problem& problem, const std::vector<TrainedWindow>& windows);

}  // namespace residua
