#pragma once
// What the default ranking asks of a physics: estimates of the solution that improve on request,
// each with fields that show how it may be wrong.

#include <string>
#include <vector>

#include "core/tensor.hpp"

namespace residua {

/// How one case's proxy came about.
struct ProxyStatus {
  /// Whether the solver is at its limit, and must not be asked for this case again.
  bool is_last = false;
  /// Why there is no new proxy, as a SolveFailure says it. The case's tensors are then not read.
  std::string failure{};
  /// The cells along an axis of its grid, over those of the task grid.
  double refinement = 1;
  /// Its time steps in all. Zero if it is steady, or if the scheme chooses them as it goes.
  int64_t steps = 0;
  /// The norm of a further part of `errors`, whose direction is not known.
  double undirected_error = 0;
  /// Roughly what a better proxy would cost, in updates of one point by one step. Zero if little.
  double next_work = 0;
};

/// Proxies q of R cases, in float64 on any device. The last three tensors have the shape
/// [R, k, task], each for its own k, or are undefined. The signs of their fields do not matter.
struct Proxies {
  Tensor values{};  ///< Shape: [R, task].
  /// Estimates of the parts of C u - q that more work would reduce: the grid's, the time steps',
  /// the linearisation's. Each should be about as large as that part, and rather larger.
  Tensor errors{};
  /// The same for what no work reduces, since the inputs do not hold it.
  Tensor input_errors{};
  /// How q moves under each other convention that the data may follow: a truncated series in place
  /// of samples, say. A pair is decided only if its order holds under all.
  Tensor alternatives{};
  std::vector<ProxyStatus> status{};
};

/// Which cases of a batch need a better proxy.
struct ProxyRequest {
  std::vector<int64_t> cases{};
  /// For each, a size of `errors` in the task's norm that would probably settle its order.
  std::vector<double> wanted{};
  /// The task of each one's medoid, from which an iteration may start. Shape: [R, task].
  Tensor anchors{};
};

/// A batch of B cases of one physics. An object serves one thread.
class ProxySolver {
 public:
  virtual ~ProxySolver() = default;

  /// C w_i, as `Physics::task` of `Physics::lift`, in float64. Predictions are float32 or float64,
  /// and may be NaN. Shapes: [B, N, prediction] -> [B, N, task], on the CPU.
  virtual Tensor tasks(const Tensor& predictions) const = 0;

  /// The task quadrature. Shape: [B, task], on the CPU.
  virtual Tensor weights() const = 0;

  /// Each case's first proxy, or a better one than its last. It need not reach what is wanted, and
  /// should not go far beyond. A case's proxies do not depend on the other cases.
  virtual Proxies improve(const ProxyRequest& request) = 0;

  /// The whole state behind a case's last proxy. Shape: state, on the CPU. Throws SolveFailure.
  virtual Tensor state(int64_t index) = 0;
};

}  // namespace residua
