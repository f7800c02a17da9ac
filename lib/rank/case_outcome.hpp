#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.hpp"
#include "core/tensor.hpp"

namespace residua {

/// What a ranking holds of one case.
struct CaseOutcome {
  /// Its row of each numeric dataset, by name: float64 or int64.
  std::map<std::string, Tensor> rows{};
  std::string failure{};  ///< Why it has no scores; empty if it has.
  std::string remark{};   ///< Anything else that the user should know.
};

/// Fills an outcome's rows from results that are indexed by the usable models.
class Recorder {
 public:
  Recorder(CaseOutcome& outcome, const std::vector<int64_t>& usable)
      : outcome_(outcome), usable_(at::tensor(usable, at::kLong)) {}

  void number(const std::string& name, double value);
  void field(const std::string& name, const Tensor& task);
  void model(const std::string& name, int64_t index);
  /// Shape: [usable, ...].
  void per_model(const std::string& name, const Tensor& values);
  /// Shape: [usable, usable].
  void per_pair(const std::string& name, const Tensor& values);
  /// `scores` and `winner` under a prefix.
  void ranking(const std::string& prefix, const Tensor& scores);
  void remark(const std::string& text);
  /// Remarks that an optional result is missing. The case is still ranked.
  void note_missing(const std::string& extra, const SolveFailure& failure);

  const Tensor& usable() const { return usable_; }

 private:
  CaseOutcome& outcome_;
  Tensor usable_;
};

/// The shape of the dataset that has such a row for each of so many cases.
std::vector<int64_t> with_cases(int64_t cases, const Tensor& row);

/// An outcome as bytes, for another rank of the same program.
std::string pack_outcome(const CaseOutcome& outcome);

/// The inverse, given any outcome whose rows have the same names, shapes and types.
CaseOutcome unpack_outcome(std::string_view bytes, const CaseOutcome& like);

}  // namespace residua
