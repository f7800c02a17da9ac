#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/ranking/sample.hpp"
#include "io/hdf5_reader.hpp"

namespace residua {

/// The result of the task in one role of a readable observation.
Hdf5Reader open_role(const Observation& batch, const std::string& role);

/// The median of the entries that are not NaN, or NaN if there are none.
double median_among(const std::vector<Tensor>& parts);

/// A metric's place in `ranking_metrics`.
std::size_t place_of(Ratio CaseMetrics::* metric);

/// Some ways to score, judged apart in each group of batches, such as each physics.
class MethodGroups {
 public:
  /// `label` says what the groups are. The first method is the one that others are compared with.
  MethodGroups(std::string label, std::vector<std::string> methods)
      : label_(std::move(label)), methods_(std::move(methods)) {}

  /// As in MethodSample.
  void count(const std::string& group, const Observation& batch);
  void add(const std::string& group, const Observation& batch, const std::vector<Tensor>& scores,
           const Tensor& fine, const Tensor& coarse);
  /// The same with the losses of the batch's task "truth".
  void add(const std::string& group, const Observation& batch, const std::vector<Tensor>& scores);

  /// Gives a table its header, and a row for each method that applies to each group: the metrics,
  /// the cases in which it selects what the first method does, and those in which it selects none.
  Table fill(Table table, const std::string& method_label,
             const std::vector<Ratio CaseMetrics::*>& metrics) const;
  /// The table "cases".
  Table cases() const;

 private:
  struct Choices {
    int64_t cases = 0;
    int64_t agreeing = 0;
    int64_t unscored = 0;
  };
  struct Group {
    explicit Group(std::size_t methods) : sample(methods), choices(methods) {}

    MethodSample sample;
    std::vector<Choices> choices;
  };

  Group& group_named(const std::string& name);

  std::string label_;
  std::vector<std::string> methods_;
  std::map<std::string, Group> groups_;
};

}  // namespace residua
