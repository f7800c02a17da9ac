#pragma once

#include "pinn/assessment/assessment.hpp"

namespace residua {

/// `assess` for the equal windows that an optimizer has trained, on any device and in any
/// precision, with so much work, counted as a Budget does.
Assessment assess_optimizer_run(const Problem& problem, const Windows& layout,
                                const std::vector<TrainedWindow>& windows, double training_work,
                                int64_t seed);

}  // namespace residua
