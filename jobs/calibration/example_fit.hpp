#pragma once
// How far solved examples lie from the proxies that the default ranking would find for them.

#include "jobs/calibration/hypothesis.hpp"
#include "solvers/tangent/family.hpp"

namespace residua::fitting {

/// Of n examples under one hypothesis.
struct Residuals {
  /// sqrt(W) (q - y) / |y| in the data's own units, so that a row's norm is an example's relative
  /// misfit. Undefined after a failure. Shape: [n, m].
  Tensor rows{};
  /// |y| in those units over |y| in the equation's, which is 1 without an offset. Shape: [n].
  Tensor norm_ratios{};
  /// The RMS of the misfits.
  double misfit = HUGE_VAL;
  /// Why there are none, as an InputError or a SolveFailure.
  std::exception_ptr failure{};
};

class ExampleFit {
 public:
  /// The examples are finite, in float64 on the CPU, and have passed `first_hypothesis`.
  explicit ExampleFit(SolvedExamples examples);

  /// The same with only the first examples.
  ExampleFit with_first(int64_t count) const;
  /// The same up to an earlier frame, which is a shorter and more nearly linear problem.
  ExampleFit up_to_frame(int64_t frame) const;
  /// From the first frame to the last, if `up_to_frame` can shorten them, and otherwise 1.
  int64_t intervals() const;
  /// The finest level that is affordable.
  int finest_level() const;
  /// The misfit of the better of two guesses that need no equation: the examples' mean, and the
  /// initial state.
  double baseline() const;

  /// Each proxy's error is about `accuracy` times its misfit. Any thread may call it.
  Residuals operator()(const Hypothesis& hypothesis, double accuracy = 0.01) const;

 private:
  Residuals solve(const Hypothesis& hypothesis, double accuracy) const;
  Value attributes_of(const Calibration& calibration) const;
  std::vector<CaseInputs> cases_of(const Calibration& calibration,
                                   const PhysicsFamily& family) const;

  SolvedExamples examples_;
  bool has_time_;
  int64_t space_axes_;
  std::vector<int64_t> input_frame_;
  std::optional<double> written_duration_;  // Of a problem file.
  double share_of_duration_ = 1;
};

}  // namespace residua::fitting
