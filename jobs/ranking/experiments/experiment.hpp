#pragma once

#include <memory>
#include <string>
#include <vector>

#include "jobs/ranking/library_source.hpp"
#include "rank/shared_response.hpp"

namespace residua {

/// One library of a study, with the settings that every experiment has.
struct StudyLibrary {
  std::shared_ptr<const LibrarySource> source{};
  /// `source->plan_library`, under the name that the study gives it.
  PlannedLibrary library{};
  Anchor anchor = anchors.front();
  /// The library's strata, cut into the cases of one task each.
  std::vector<CaseBatch> batches{};

  /// The coordinates of an observation on a batch: {library, first_case, cases, physics, stratum,
  /// shifted, network}.
  Value cell_of(const CaseBatch& batch) const;
};

/// What a ranking study measures on each of its libraries. A task that scores needs no reference,
/// directly or through another; a second task judges what it wrote.
class Experiment {
 public:
  virtual ~Experiment() = default;

  /// Its own settings in a sentence, or nothing.
  virtual std::string summary() const = 0;
  /// What its section of the report needs to know. The study adds `experiment`, its name.
  virtual Value report() const { return Value::Table{}; }
  /// Adds one library's tasks and observations. Throws InputError if it does not suit them.
  virtual void plan(const StudyLibrary& subject, Plan& plan) const = 0;
};

/// The experiment that `experiment` names, with the keys in the table of that name.
/// Throws InputError.
std::unique_ptr<Experiment> read_experiment(const Settings& study);

}  // namespace residua
