#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/progress.hpp"
#include "jobs/import/import_request.hpp"
#include "jobs/import/library_cases.hpp"

namespace residua {

/// Training results of one problem, as a library of one case that is yet to be written.
struct GatheredRuns {
  Value attributes{};
  CaseStream cases{};
  std::vector<LibraryModel> models{};
  std::map<std::string, Tensor> coordinates{};  ///< By axis.
  std::vector<std::string> notes{};
};

/// Whether any of the models is a result of `residua train`.
bool holds_runs(const std::vector<ModelRequest>& models);

/// Evaluates the runs on the setting `grid`. Without it, the grid is refined until it resolves the
/// best run's error. Needs a live Runtime. Throws InputError, also for a run of another problem.
GatheredRuns gather_runs(const ImportRequest& request, const Progress& progress);

}  // namespace residua
