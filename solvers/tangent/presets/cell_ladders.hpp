#pragma once
// The ladders of the built-in physics that lie on cell centres. Frames are [cells, fields].

#include "solvers/discretization/gas/finite_volumes.hpp"
#include "solvers/discretization/two_field_system.hpp"
#include "solvers/tangent/ladder.hpp"
#include "solvers/tangent/timeline.hpp"

namespace residua {

/// By RK4 and fourth-order differences. Data that are known to match a grid get the five-point
/// scheme, and so does an initial state too rough to have a meaning on another grid than its own.
Ladder two_field_ladder(
    const std::function<std::shared_ptr<TwoFieldSystem>(const BoxGrid&)>& system_on,
    const BoxGrid& cells, const Timeline& time, const Tensor& initial, bool matches_grid);

/// Its proxies are values at the centres, and cell means are the alternative.
Ladder gas_ladder(const GasFlow& flow, const Timeline& time, const Tensor& initial);

/// The solver of such ladders, whose task is the last frame.
std::unique_ptr<ProxySolver> climb_to_last_frame(std::vector<Ladder> ladders,
                                                 const ProxyOptions& options);

}  // namespace residua
