#pragma once

#include <memory>
#include <vector>

#include "jobs/ranking/case_reference.hpp"
#include "jobs/ranking/library_file.hpp"
#include "operators/fitting.hpp"

namespace residua {

/// The cases of one library: `per_stratum` from each stratum in turn.
struct CaseSet {
  /// Sets of different splits share no input.
  std::string split{};
  std::vector<Stratum> strata{};
  int64_t per_stratum = 0;

  int64_t size() const { return per_stratum * std::ssize(strata); }
  const Stratum& stratum_of(int64_t index) const { return strata.at(index / per_stratum); }
};

/// The settings of one cell of a ranking study that trains neural operators, read and checked.
///
/// A library's cases are the strata's in turn, `per_stratum` of each. They depend on `input_seed`
/// alone, so the libraries of all seeds share them and their references.
struct Benchmark {
  /// Throws InputError.
  explicit Benchmark(const Settings& study);

  std::unique_ptr<CaseGenerator> generator;
  std::unique_ptr<PhysicsFamily> family;
  std::unique_ptr<OperatorNetwork> network;
  FitRecipe recipe;
  int64_t runs;
  int64_t input_seed;
  int64_t training_count;
  int64_t validation_count;
  int64_t per_stratum;
  /// How many of each shifted stratum's references a second method checks.
  int64_t checked_count;
  CaseReference reference;
  /// `reference.refinements()`.
  std::vector<int64_t> refinements;

  /// The resolved settings that fix the cases, and those that fix a run's network and recipe.
  Value case_settings;
  Value run_settings;

  Surrogate surrogate() const { return {.network = *network, .generator = *generator}; }
  int64_t case_count() const { return per_stratum * std::ssize(strata); }
  const Stratum& stratum_of(int64_t index) const { return strata.at(index / per_stratum); }
  /// The cases that have references.
  CaseSet evaluation() const;
  /// The inputs of one of them.
  CaseInputs evaluation_case(int64_t index) const { return draw(evaluation(), index); }
  CaseInputs draw(const CaseSet& cases, int64_t index) const;
  /// Rough seconds of one solve on the task grid.
  double seconds_per_solve() const;
  /// "fno_run2_epoch20".
  std::string candidate_name(int64_t run, int64_t epoch) const;
};

using SharedBenchmark = std::shared_ptr<const Benchmark>;

}  // namespace residua
