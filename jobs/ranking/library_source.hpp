#pragma once

#include <memory>
#include <string>
#include <vector>

#include "jobs/ranking/library_file.hpp"
#include "jobs/study/plan.hpp"

namespace residua {

/// A typical direct solve on a task grid, for the tasks' costs.
inline constexpr double typical_solve_seconds = 0.005;

/// Consecutive cases of a library that come from one distribution.
struct CaseBatch {
  CaseRange range{};
  std::string stratum{};
  /// Whether the distribution differs from the one that the models were trained on.
  bool is_shifted = false;
};

/// A library that is the result of a task.
struct PlannedLibrary {
  /// For people, and unique within its study: "burgers, fno, seed 0".
  std::string name{};
  TaskIndex task = 0;
  /// All its cases, one batch to a stratum.
  std::vector<CaseBatch> strata{};
  int64_t models = 0;
  /// Rough seconds of one solve on the task grid.
  double solve_seconds = 0;
};

/// Where one library of a ranking study comes from, and the references that judge its rankings.
/// Planning a part twice gives the same task, and so do studies that agree on it.
class LibrarySource {
 public:
  virtual ~LibrarySource() = default;

  /// The library's root attributes, `physics` among them.
  virtual Value attributes() const = 0;
  /// The models' kind, as "fno".
  virtual std::string network() const = 0;
  /// Its data and models in a sentence, for the report. Equal for all seeds.
  virtual std::string summary() const = 0;

  /// The models' predictions on the inputs that have references.
  virtual PlannedLibrary plan_library(Plan& plan) const = 0;

  /// The same models on further inputs, `per_stratum` from each shifted stratum, which no other
  /// `panel` shares and which have no reference. A smaller panel's inputs begin a larger one's, in
  /// each stratum. Throws InputError if this source cannot draw inputs.
  virtual PlannedLibrary plan_panel(int64_t panel, int64_t per_stratum, Plan& plan) const = 0;

  /// The solutions of some of `plan_library`'s cases within one stratum, as a result of the kind
  /// "ranking-reference": `coarse` and `fine` [C, task], which are equal where the data have one
  /// resolution; and `with_states`, the finer one's whole `states` [C, state] too.
  virtual TaskIndex plan_reference(CaseRange range, bool with_states, Plan& plan) const = 0;

  /// The first of these cases, which begin a stratum, as a second method solves them: `tasks`
  /// [fewer, task]. Nothing if the source has no such method, or checks no input.
  virtual std::optional<TaskIndex> plan_second_reference(CaseRange /*range*/,
                                                         Plan& /*plan*/) const {
    return std::nullopt;
  }

  /// Whether a state has frames, of which the task is only the last.
  bool has_trajectories() const { return attributes().find("duration") != nullptr; }
};

using LibrarySources = std::vector<std::shared_ptr<const LibrarySource>>;

/// The values of `physics` for which a study can make libraries.
std::vector<std::string> trainable_physics();

/// One source for each seed, from the settings of one cell of a study. Throws InputError.
LibrarySources read_sources(const Settings& cell, const std::vector<int64_t>& seeds);

}  // namespace residua
