#include "jobs/prediction/element_fields.hpp"

#include <format>
#include <mutex>

#include "core/error.hpp"
#include "equation/printer.hpp"
#include "solvers/discretization/elements/element_solution.hpp"

namespace residua {
namespace {

/// Interpolation in time takes so many frames, and must agree this well with that from one less.
constexpr int64_t interpolated_frames = 6;
constexpr double interpolation_tolerance = 1e-2;

/// A derivative in time of the polynomial through the nearest of some even frames.
/// Shapes: [frames], [frames, n], [n] -> [n].
Tensor between_frames(const Tensor& times, const Tensor& frames, const Tensor& t, int order,
                      int64_t count) {
  const auto step = (times[1] - times[0]).item<double>();
  const Tensor place = (t - times[0]) / step;
  const Tensor first = (place - (count - 1) / 2.0).round().clamp(0, times.size(0) - count);
  const Tensor offsets = at::arange(count, at::kDouble);
  const Tensor near = frames.gather(0, (first + offsets.unsqueeze(1)).to(at::kLong));
  Tensor coefficients = at::vander(offsets, count, /*increasing=*/true).inverse().mm(near);
  for (int k = 0; k < order; ++k) {
    coefficients = (coefficients * offsets.unsqueeze(1)).roll(-1, 0) / step;
  }
  return (coefficients * (place - first).pow(offsets.unsqueeze(1))).sum(0);
}

class ElementFields {
 public:
  ElementFields(Problem problem, elements::ElementSolution solution)
      : problem_(std::move(problem)), solution_(std::move(solution)) {}

  Tensor operator()(Derivative derivative, const Tensor& points) {
    const std::string name = written(derivative, problem_);
    const int first_axis = problem_.has_time() ? 1 : 0;
    if (elements::axes_in(derivative.orders, first_axis).size() > 2) {
      throw InputError({.place = name,
                        .cause = "finite elements give derivatives in space up to second order",
                        .remedy = "ask for a lower one"});
    }
    int order = 0;
    for (; !solution_.component_for(problem_, derivative); ++order) --derivative.orders[0];
    const Tensor frames = solution_.at(*located(points.slice(1, first_axis)), problem_, derivative);
    if (!problem_.has_time()) return frames[0];

    const int64_t count = std::min(interpolated_frames, frames.size(0));
    const auto from = [&](int64_t some) {
      return between_frames(solution_.times, frames, points.select(1, 0), order, some);
    };
    Tensor values = from(count);
    const Tensor span = solution_.times[-1] - solution_.times[0];
    const Tensor size = values.norm() + frames.norm(2, 1).max() / span.pow(order);
    const auto doubt = ((values - from(count - 1)).norm() / size).item<double>();
    if (!(doubt > interpolation_tolerance)) return values;
    throw InputError(
        {.place = name,
         .cause = std::format("the reference's {} times are too far apart to give this "
                              "between them: it is in doubt by {:.2g}",
                              frames.size(0), doubt),
         .remedy = "solve with more times in `reference.grid`, or keep to those"});
  }

 private:
  /// Callers ask for several derivatives at the same points.
  std::shared_ptr<const elements::LocatedPoints> located(const Tensor& places) {
    const std::scoped_lock lock(mutex_);
    if (!located_ || !places_.equal(places)) {
      places_ = places.clone();
      located_ = std::make_shared<const elements::LocatedPoints>(solution_.nodes, places);
    }
    return located_;
  }

  Problem problem_;
  elements::ElementSolution solution_;
  std::mutex mutex_;
  Tensor places_;
  std::shared_ptr<const elements::LocatedPoints> located_;
};

}  // namespace

FieldValues element_fields(const Problem& problem, const GridSolution& solution) {
  const auto fields =
      std::make_shared<ElementFields>(problem, elements::ElementSolution::from(solution.elements));
  return [fields](const Derivative& derivative, const Tensor& points) {
    return (*fields)(derivative, points);
  };
}

}  // namespace residua
