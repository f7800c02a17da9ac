#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/state.hpp"

namespace residua {

/// What was measured at a run's milestones: series that gain one entry at each.
class History {
 public:
  History() = default;
  /// Carries on from what `series` and `seconds` gave.
  History(const State& series, std::vector<double> seconds);

  /// `entry` is a CPU tensor. A series has NaN at the milestones at which it was not added to.
  void add(const std::string& name, const Tensor& entry);
  void add(const std::string& name, double entry) {
    add(name, at::scalar_tensor(entry, at::kDouble));
  }
  /// Closes a milestone, with the time spent in steps so far.
  void add_time(double seconds) { seconds_.push_back(seconds); }

  bool has(const std::string& name) const { return series_.contains(name); }
  const Tensor& latest(const std::string& name) const { return series_.at(name).back(); }
  /// The time at the last milestone not after `step`, or 0.
  double seconds_at(int64_t step) const;
  /// The step of that milestone, or 0.
  int64_t milestone_at(int64_t step) const;

  /// Each series, with the milestones as its first axis.
  State series() const;
  /// The time spent in steps at each milestone.
  const std::vector<double>& seconds() const { return seconds_; }

 private:
  std::map<std::string, std::vector<Tensor>> series_;
  std::vector<double> seconds_;
};

}  // namespace residua
