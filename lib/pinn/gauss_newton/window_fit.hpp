#pragma once

#include <memory>

#include "core/state.hpp"
#include "methods/levenberg_marquardt.hpp"
#include "pinn/gauss_newton/collocation.hpp"
#include "pinn/gauss_newton/fitted_window.hpp"

namespace residua {

/// Levenberg-Marquardt steps on one window's network, with its families' weights found by rule:
///
/// - Each equation has the same part of the trace of C'C, so that its units do not matter, and each
///   other family a few times their sum. Balancing the losses instead can drive a weight to zero.
/// - Observations weigh less once their misfit stands out from the other residuals, since it is
/// then
///   noise, to which the equations must not yield.
class WindowFit {
 public:
  /// What a step found at its start, at points that no earlier step had used.
  struct Report {
    /// The root of the sum over the families of their mean square over their squared response: the
    /// error of the outputs, if the residuals were smooth. Observations count as they weigh.
    double residual = 0;
    std::vector<std::string> families{};
    /// By family: the mean square over the squared response, and the weight of that.
    std::vector<double> losses{};
    std::vector<double> weights{};
  };

  /// `part` is the problem over the window's times. If `before` is not null, its initial families
  /// are bare fields or derivatives, which that window gives.
  WindowFit(const Problem& part, const FittedWindow& window, const TrainedWindow* before,
            at::Device device);
  /// The same, where `handover` gives them.
  WindowFit(const Problem& part, const FittedWindow& window, Handover handover, at::Device device);
  WindowFit(const WindowFit&) = delete;
  WindowFit& operator=(const WindowFit&) = delete;
  ~WindowFit() = default;

  /// A step of at most the share `longest` of its full length. It reads back once.
  Report step(int64_t rows, double longest, const RandomStream& random);

  /// Rows such as the next step would take, and more with the same weights.
  Collocation::Draw draw(int64_t rows, const RandomStream& random);
  Collocation::Draw draw_again(int64_t rows, const RandomStream& random) const {
    return collocation_.draw(iterate_.theta, family_weights(), rows, random);
  }
  /// By family, its weight in those rows times its squared response. Shape: [K].
  Tensor weighted_responses() const { return family_weights() * squared_responses_; }

  /// As it is trained.
  const Problem& problem() const { return problem_; }
  const Tensor& theta() const { return iterate_.theta; }
  /// Keeps in the window what the next visit starts from. It reads back once.
  void store(FittedWindow& window) const;

  State state() const;
  void restore(const State& state);

 private:
  Tensor family_weights() const;
  /// The trace of each family's C'C at a weight of 1, from a few products with random vectors.
  Tensor unit_traces(const Collocation::Draw& draw, const Linearisation& rows, const Tensor& w,
                     int products, RandomStream random) const;
  /// Tries each learned parameter over many orders of magnitude, since far from its value the
  /// residuals may not feel it at all.
  void scan_unknowns(const Support& support, const Tensor& b);

  std::shared_ptr<const Structure> structure_;  ///< Which the loci refer to.
  SplitProblem split_;
  const Problem& problem_;
  Network network_;
  Collocation collocation_;
  /// By family. Shapes: [K].
  Tensor is_equation_;
  Tensor is_data_;
  Tensor squared_responses_;
  Tensor traces_;
  Tensor data_share_;  ///< What the observations' weights are multiplied by.
  Iterate iterate_;
  int64_t steps_ = 0;
};

}  // namespace residua
