#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "equation/probe.hpp"
#include "io/solution_file.hpp"
#include "jobs/training/trained_model.hpp"

namespace residua {

/// A solution with values and derivatives at every point: a trained model, [exact], finite
/// elements, or the polynomials through a grid. Cheap to copy. Tensors are float64 on the CPU.
class ContinuousSolution {
 public:
  explicit ContinuousSolution(const TrainedModel& model);
  /// That of a reference of the problem with these settings, unless it is mere scattered points.
  static std::optional<ContinuousSolution> of_reference(const Value& settings,
                                                        const GridSolution& reference);
  /// The same for a solution from anywhere, which [exact] must not stand in for.
  static std::optional<ContinuousSolution> between_points(const Value& settings,
                                                          const GridSolution& solution);

  const Value& settings() const { return settings_; }
  const Problem& problem() const { return problem_; }
  /// The problem's axes, as far as it was solved along them.
  const std::vector<Axis>& axes() const { return axes_; }
  /// The values that were learned.
  const Parameters& learned() const { return learned_; }
  /// Whether it is known on a grid alone, whose spacing then limits its accuracy.
  bool is_interpolated() const { return is_interpolated_; }

  /// Expressions in its fields, with NaN at points outside a shape. Beyond `axes` it extrapolates.
  /// Shapes: [n, axes] -> [E, n].
  Tensor values(const std::vector<Expression>& expressions, const Tensor& points) const;
  /// The same for points that are known to lie in the domain.
  Tensor values_inside(const std::vector<Expression>& expressions, const Tensor& points) const {
    return evaluate_(expressions, points);
  }
  /// `values`, given `are_in_shape(points)`.
  Tensor values(const std::vector<Expression>& expressions, const Tensor& points,
                const Tensor& in_shape) const;

  /// Whether points lie in its shape, if it has one, or so near it as the rounded nodes of another
  /// program's mesh do. Shapes: [n, axes] -> [n], bool.
  Tensor are_in_shape(const Tensor& points) const;
  /// Whether they lie beyond one of `axes` that is not periodic.
  Tensor are_beyond_axes(const Tensor& points) const;

 private:
  explicit ContinuousSolution(Value settings);
  void take_fields(FieldValues fields);

  Value settings_;
  Problem problem_;
  std::vector<Axis> axes_;
  Parameters learned_;
  bool is_interpolated_ = false;
  std::function<Tensor(const std::vector<Expression>&, const Tensor& points)> evaluate_;
};

/// For the user of a solution that `is_interpolated`.
inline constexpr const char* interpolation_note =
    "values between the reference's points are interpolated, so reference.grid limits their "
    "accuracy";

/// `of_reference`, or else throws InputError, naming `file`.
ContinuousSolution continuous_reference(const Value& settings, const GridSolution& reference,
                                        const Path& file);

}  // namespace residua
