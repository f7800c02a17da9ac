#pragma once

#include <functional>
#include <optional>

#include "solvers/reference/sampled_solution.hpp"

namespace residua {

struct ReferenceSettings {
  int64_t size = 128;       ///< Modes or cells per axis, in the finer of the first pair.
  int refinements = 5;      ///< How often `size` may be doubled.
  double tolerance = 1e-5;  ///< The largest estimated error that is accepted.
  int64_t max_steps = 100'000;
  double seconds =
      INFINITY;  ///< After which it gives up. Ranks that share a solve would not agree on that.

  int64_t finest() const { return size << refinements; }
};

/// One solve that `refine` asks for.
struct LevelRequest {
  int64_t size = 0;
  StepControl control{};
  /// Whether this solve could be the one that is accepted. If not, it may cut corners.
  bool may_be_last = true;
};

/// What one resolution gave.
struct SolvedLevel {
  SampledSolution solution{};
  /// What is compared between levels, if not the whole solution.
  std::optional<SampledSolution> compared{};
  /// How strongly the solution responds to its data, or 0. This hardly depends on the resolution,
  /// unless the problem leaves its solution free.
  double sensitivity = 0;
  /// A less accurate solution of its own, to compare it with in place of the level before, and what
  /// a message calls the two.
  std::optional<SampledSolution> coarser{};
  std::string pair{};
};

/// A discretisation, as `refine` sees it.
struct Refinable {
  const char* unit = "cells";  ///< Of a size, and its key in [reference].
  const char* prefix = "";     ///< Of that key, and of the tolerance's.
  /// Sizes are solved for in rising order, from the first pair's finer over this.
  int64_t first_divisor = 2;
  /// The finer level's error over its distance from the coarser, where halving gains less than
  /// half.
  double error_per_gap = 1;
  /// The error allowed per step of the first solve, as a share of the error allowed in the result.
  double step_share = 0;
  /// The order of convergence on smooth solutions, where a failure should name it; otherwise 0.
  int order = 0;
  /// Whether the finest solve costs more than all the others, and so is tried only with hope.
  bool is_dear = false;
  /// Whether a solve that will not be the last can be made cheaper.
  bool is_cheaper_early = false;
  /// Nothing, if a level has no result of its own, or steps over narrow data. Throws SolveFailure.
  std::function<std::optional<SolvedLevel>(const LevelRequest&, const Progress&)> solve{};
  /// Whether a finer grid cannot cure a failure. Without this, it may cure any but a lack of steps.
  std::function<bool(const SolveFailure&, int64_t size)> is_hopeless{};
  /// What a message calls a size, if not so many of `unit`.
  std::function<std::string(int64_t size)> name{};
};

/// Refines space and time together until two levels in a row agree, and returns the finer. Throws
/// SolveFailure if none do, or if the problem leaves its solution free.
ConvergedSolution refine(const Refinable& scheme, const ReferenceSettings& settings,
                         const Progress& progress);

/// The failure of a problem that leaves its solution free, or has none.
SolveFailure undetermined(const std::string& evidence, const SolveLabel& label = {});

}  // namespace residua
