#pragma once

#include <map>
#include <string>
#include <vector>

#include "study/folder.hpp"

namespace residua {

/// One planned result of a study, and what has become of it.
struct Observation {
  /// Its coordinates, a table whose keys are literal: {problem, train.method, seed}.
  Value cell{};
  /// The worst state among its tasks. Its files can be read if that is done or diverged.
  TaskState state = TaskState::pending;
  std::string cause{};
  /// By role: "run".
  std::map<std::string, Path> files{};
  /// The finished reference that a training run is scored against, or empty.
  Path reference{};

  /// Throws std::out_of_range for an axis that the study lacks.
  const Value& coordinate(const std::string& axis) const;
};

/// One plan of one study. Results are never pooled across two of these.
struct StudyResults {
  std::string name{};
  std::string kind{};
  std::string scale{};
  /// Tells apart the plans of one study with different settings.
  std::string variant{};
  std::string summary{};
  /// What the planner gave for the report.
  Value report = Value::Table{};
  std::vector<Observation> observations{};
};

/// The studies in some output folders, finished or not, whose plans merge as in `merged_plans`. A
/// task's result may lie in any of them; one in its plan's own folders is preferred, and then the
/// earliest. Throws InputError if a folder holds no study.
std::vector<StudyResults> read_studies(const std::vector<Path>& folders);

/// Counts observations by state, so that none is dropped in silence.
struct Tally {
  int64_t done = 0;
  int64_t diverged = 0;
  int64_t failed = 0;
  int64_t missing = 0;

  void add(TaskState state);
  int64_t total() const { return done + diverged + failed + missing; }
  /// "1 diverged, 2 missing"; empty if all are done.
  std::string shortfall() const;
  /// "9 of 12 results are done; 1 diverged, 2 missing".
  std::string sentence() const;
};

Tally tally_of(const StudyResults& study);

}  // namespace residua
