#pragma once
// Confidence without a certificate. A second Newton step measures the linearisation error of the
// first. It sees neither discretisation error nor a wrong equation, so it proves nothing.

#include "rank/shared_response.hpp"

namespace residua {

struct SecondStep {
  Response response;  ///< From q2 = q + C delta2, whose error is of fourth order in the anchor's.
  double theta = 0;   ///< |delta2| / |delta|, over all frames; 0 if |delta| <= 1e-12 |w|.
  /// Whether the first step's order of a pair is trusted. Shape: [N, N], bool, false on the
  /// diagonal.
  Tensor trusted;
  /// The first step's winner if all its pairs are trusted, or else `no_winner`.
  int64_t trusted_winner = 0;
};

/// Corrects `first.state()` again, with a fresh Jacobian. Shape: [N, task]. Throws SolveFailure.
SecondStep second_step(const Physics& physics, const CorrectedAnchor& first, const Tensor& tasks);

}  // namespace residua
