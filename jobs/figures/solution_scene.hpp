#pragma once

#include "jobs/figures/scene.hpp"
#include "jobs/prediction/continuous_solution.hpp"

namespace residua {

/// What a user has asked to see, as the flags of `plot` have it.
struct FigureRequest {
  std::vector<std::string> fields{};  ///< Expressions; by default the fields.
  std::vector<std::string> at{};
  std::vector<std::string> cuts{};
  std::optional<std::string> streamlines{};
  bool residuals = false;

  /// Whether it asks for these names alone, which stored values can show.
  bool needs_only(const std::vector<std::string>& names) const;
};

/// What a solution is compared with.
struct Comparison {
  GridSolution stored{};
  std::optional<ContinuousSolution> continuous{};
};

/// Throws InputError if `scene_of` would refuse the request. It takes no time.
void check_request(const ContinuousSolution& solution, const FigureRequest& request);

/// A solution on a grid as fine as a figure, or on that of a reference which is known there alone.
Scene scene_of(const ContinuousSolution& solution, const FigureRequest& request,
               const std::optional<Comparison>& reference);

/// The fields and other quantities that a reference or a prediction holds.
std::vector<std::string> stored_names(const Hdf5Reader& result, const Problem& problem);

/// Those stored values, beside a reference's at the same points if it is not empty. Of a large grid
/// it reads only what is drawn. Throws InputError.
Scene scene_of_stored(const Hdf5Reader& result, const FigureRequest& request,
                      const Path& reference);

}  // namespace residua
