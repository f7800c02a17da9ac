#pragma once

#include <map>
#include <string>

#include "jobs/training/training_job.hpp"

namespace residua {

/// Reads the jobs of a sweep. Most of a job's reading goes on its problem, with its reference and
/// sizes, so each distinct problem is read once.
class JobReader {
 public:
  /// The same job as `TrainingJob(given)`.
  TrainingJob read(const Value& given);

 private:
  /// The first job of each problem.
  std::map<std::string, TrainingJob> firsts_;
};

/// Whether a table of a problem file states the problem, and not how to train it.
bool is_problem_table(std::string_view name);

/// Resolved settings with their problem's tables, and otherwise those of `recipe`.
Value with_recipe(const Value& settings, Value recipe);

/// A job's resolved settings: the recipe that `root` has read, with the problem, reference and
/// sizes of the resolved settings `other`. Throws InputError for an unknown key.
Value resolved_beside(const Settings& root, const Value& other);

}  // namespace residua
