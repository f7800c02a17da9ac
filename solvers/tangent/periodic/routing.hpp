#pragma once
// A batch whose cases are shared among several solvers.

#include <functional>
#include <memory>

#include "rank/proxies.hpp"

namespace residua {

/// The proxies of some rows of a request.
struct ProxyRows {
  std::vector<int64_t> rows{};
  Proxies proxies{};
};

/// Those of all `count` rows, on the CPU. Where two parts have a row, the later one counts.
Proxies merged(const std::vector<ProxyRows>& parts, int64_t count);

/// A solver, and the cases of the batch that it has, in its own order.
struct SolverShare {
  std::unique_ptr<ProxySolver> solver{};
  std::vector<int64_t> cases{};
};

/// The solver of all the shares' cases, whose predictions become tasks alike. A case at which its
/// first solver fails goes on with the solver of that one case that `fallback` gives, if it is set.
std::unique_ptr<ProxySolver> route(
    std::vector<SolverShare> shares,
    std::function<std::unique_ptr<ProxySolver>(int64_t index)> fallback);

}  // namespace residua
