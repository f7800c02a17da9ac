#pragma once

#include "core/settings.hpp"
#include "core/state.hpp"
#include "methods/constraints.hpp"
#include "optim/optimizer.hpp"

namespace residua {

/// A number that adapts to rho, the ratio of actual to predicted reduction.
struct ControllerRule {
  double start;
  double min;
  double max;
  double when_low;   ///< The factor for rho < 0.25, or for a rho that is not finite.
  double when_high;  ///< The factor for rho > 0.75.
};

/// One ingredient of the algorithm, taken away to show what it contributes.
enum class Ablation {
  none,
  identity,     ///< B = P = I in lines 5 and 6.
  first_order,  ///< d = -B c in line 5.
  unbounded,    ///< Line 6 has no authority bound.
  no_audit,     ///< There is no line 8.
};

/// The defaults are the paper's.
struct OracleConstants {
  int64_t rows = 1024;
  int64_t audit_rows = 1024;
  int64_t cg_steps = 16;
  double min_rho = 0.1;
  /// The authority: the correction's largest length, relative to the step's.
  ControllerRule beta{.start = 0.1, .min = 0.01, .max = 0.25, .when_low = 0.5, .when_high = 1.25};
  /// lambda_rel.
  ControllerRule damping{.start = 1e-2, .min = 1e-4, .max = 1e-1, .when_low = 4, .when_high = 0.5};
  Ablation ablation = Ablation::none;

  static OracleConstants read(const Settings& table);
};

/// The line of the algorithm at which a step ended. All but `commit` keep the native parameters.
enum class Line { certify = 2, trigger = 4, align = 5, validate = 7, audit = 8, commit = 9 };

struct OracleOutcome {
  Tensor parameters;
  Line ended_at;
  /// Whether a committed correction was cut to the authority bound.
  bool at_bound = false;
  /// If line 8 was reached, the audit's resolution over the change of energy that it measured.
  /// Above 1, its rows cannot vouch for the sign of that change.
  std::optional<double> audit_resolution{};
};

/// Whether s = -B u holds, and the optimizer vouches for B: a boolean on the device.
/// The proposal must have a metric.
Tensor is_certified(const Proposal& proposal);

struct Alignment {
  Tensor d;     ///< Shape: [P].
  Tensor ct_z;  ///< C'z, which is -P d. Shape: [P].
};

/// d = -B C'z, after `steps` CG steps on (C B C' + lambda I) z = b. In the limit, d minimises
/// |b + C d|^2 + lambda |d|_P^2, where P is the inverse of B. If B is `factored` and that is
/// cheaper, the same steps run on the explicit matrix.
Alignment align(const Linearisation& rows, const Metric& metric, const Tensor& lambda,
                int64_t steps, const std::optional<FactoredMetric>& factored = {});

/// The paper's u = sqrt(log(1 / delta) / 2 sum_k R_k^2 / m_k), at delta = 0.05: by Hoeffding's
/// inequality, a rise of the energy by u passes the audit with probability delta at most. The width
/// R_k of a family's changes is taken from its rows, and so is too small if anything. `changes` are
/// each row's part of the change. Shapes: [m] -> [].
Tensor audit_resolution(const Tensor& changes, const std::vector<int64_t>& family_rows);

/// ORACLE: where an optimizer's step raises the constraints' energy, a bounded Gauss-Newton
/// correction in that optimizer's own geometry. It never touches the optimizer.
class Oracle {
 public:
  Oracle(const OracleConstants& constants, at::Device device);

  /// `theta` is the parameters after the proposal's step. Reads back at most twice.
  OracleOutcome correct(const Tensor& theta, const Proposal& proposal,
                        const Constraints& constraints, const RandomStream& random);

  State state() const;
  void restore(const State& state);

 private:
  /// Line 5.
  Alignment direction(const Linearisation& rows, const Tensor& c, const Proposal& proposal) const;
  /// On the device.
  struct Audit {
    Tensor is_passed;
    Tensor resolution;  ///< As in OracleOutcome.
  };
  /// Line 8.
  Audit audit(const Tensor& theta, const Tensor& corrected, const Constraints& constraints,
              const RandomStream& random) const;

  OracleConstants constants_;
  Tensor beta_;
  Tensor damping_;
};

}  // namespace residua
