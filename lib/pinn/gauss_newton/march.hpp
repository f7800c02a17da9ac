#pragma once

#include <optional>

#include "pinn/gauss_newton/solution.hpp"

namespace residua {

/// The first pass through time, with small networks and to a loose tolerance, which finds the
/// windows. A window starts short, where no false solution fits, and doubles in length for as long
/// as its network can follow. The next one starts from its extrapolation. A problem that is no
/// initial-value problem has the recipe's windows, usually one.
///
/// A run that starts from another follows that one's windows instead, for as long as they fit.
class March {
 public:
  /// The solution must outlive this object.
  explicit March(Solution& solution);

  /// Makes the first window.
  Visit begin();
  /// After a visit to the last window. Nothing once the windows cover all time.
  std::optional<Visit> next();

  State state() const;
  void restore(const State& state);

 private:
  /// The time at which a window that starts here must end, at the latest.
  double limit_after(double start) const;
  /// Of all the time that is trained.
  double span() const;
  /// The end of a window of about this length, which leaves no sliver before its limit.
  double end_of(double start, double length) const;
  /// Whether the data change abruptly at this time, so that nothing before it extrapolates.
  bool is_break(double time) const;
  /// Whether each window must now run to its limit, fitted or not, to reach the end of time.
  bool is_hurried() const;
  /// Whether it has used more of the budget than is due for the time that it has covered.
  bool is_behind() const;
  /// Whether a field has grown so much within the last window that its start is lost in the rest.
  bool has_outgrown_its_start() const;
  /// The most by which a field has fallen at the last window's end, if it may grow again; else 1.
  double decay() const;

  /// A window to start training from, which follows `before` unless that is null.
  FittedWindow started(const FittedWindow* before, double start, double end, int64_t width) const;
  FittedWindow fresh(double start, double end, OutputScales scales, int64_t width,
                     double stretch) const;
  /// The window of the run that this one starts from, cut to begin at this time, if it has one.
  std::optional<FittedWindow> followed(double start) const;
  /// After a visit to such a window.
  std::optional<Visit> follow();
  Visit visit() const;
  Visit retry();
  Visit lengthen();
  std::optional<Visit> close();

  Solution& solution_;
  bool is_initial_value_problem_;
  bool may_regrow_;
  /// The ends of the recipe's windows, and the breaks.
  std::vector<double> limits_;
  /// The residual at which a window counts as fitted.
  double tolerance_;
  /// The last window at the greatest length at which it was fitted.
  std::optional<FittedWindow> fitted_;
  /// How often the last window has failed before that.
  int64_t failures_ = 0;
  /// Whether the last window is one of another run.
  bool is_following_ = false;
};

}  // namespace residua
