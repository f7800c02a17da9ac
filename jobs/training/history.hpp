#pragma once

#include <map>
#include <string>
#include <vector>

#include "io/result_file.hpp"

namespace residua {

/// What was measured at a run's milestones: datasets that gain one entry at each.
class History {
 public:
  History() = default;
  /// Carries on from a result's history.
  explicit History(const Hdf5Reader& result);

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

  void write(ResultWriter& result) const;

 private:
  std::map<std::string, std::vector<Tensor>> series_;
  std::vector<double> seconds_;
};

}  // namespace residua
