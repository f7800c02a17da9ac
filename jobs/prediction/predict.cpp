#include "jobs/prediction/predict.hpp"

#include "jobs/reference/solution_points.hpp"

namespace residua {

GridSolution predict(const ContinuousSolution& solution, const std::vector<Quantity>& quantities,
                     const GridSolution& locations, PredictionCounts* counts) {
  if (const auto axes = names_of(solution.axes()); names_of(locations.coordinates) != axes) {
    throw InputError(
        {.cause = "the points have the coordinates " + join(names_of(locations.coordinates)),
         .remedy = "give them " + join(axes) + ", in that order"});
  }
  const Tensor points = points_of(locations);
  const Tensor in_shape = solution.are_in_shape(points);
  const Tensor values = solution.values(expressions_of(quantities), points, in_shape);
  if (counts) {
    counts->points += points.size(0);
    counts->outside_shape += in_shape.logical_not().sum().item<int64_t>();
    counts->extrapolated += (in_shape & solution.are_beyond_axes(points)).sum().item<int64_t>();
  }
  GridSolution found{.coordinates = locations.coordinates, .is_scattered = locations.is_scattered};
  for (const Quantity& quantity : quantities) {
    found.fields.push_back(
        {quantity.name, values[std::ssize(found.fields)].reshape(locations.shape())});
  }
  return found;
}

}  // namespace residua
