#pragma once
// The default ranking of a batch of cases, as rows of their outcomes.

#include "rank/proxies.hpp"
#include "rank/rank_case.hpp"

namespace residua {

struct BatchOptions {
  /// As for `OrderSettler`.
  std::optional<double> discrepancy{};
  at::Device device = at::kCPU;
  bool refines = false;
};

/// Ranks a solver's cases. Their outcomes have the rows of `blank`, and say why where there is no
/// proxy. Every case has a usable model. Shapes: [B, N, prediction], [B, N] bool.
std::vector<CaseOutcome> rank_batch(ProxySolver& solver, const Tensor& predictions,
                                    const Tensor& usable, const CaseOutcome& blank,
                                    const BatchOptions& options);

}  // namespace residua
