#pragma once

#include <map>
#include <string>
#include <string_view>

#include "core/tensor.hpp"

namespace residua {

/// What a ranking holds of one case.
struct CaseOutcome {
  /// Its row of each numeric dataset, by name: float64 or int64.
  std::map<std::string, Tensor> rows{};
  std::string failure{};  ///< Why it has no scores; empty if it has.
  std::string remark{};   ///< What else is worth telling.
};

/// An outcome as bytes, for another rank of the same program.
std::string pack_outcome(const CaseOutcome& outcome);

/// The inverse, given any outcome whose rows have the same names, shapes and types.
CaseOutcome unpack_outcome(std::string_view bytes, const CaseOutcome& like);

}  // namespace residua
