#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "solvers/tangent/family.hpp"

namespace residua {

class SteadyFamily;

/// Solves the cases of a library at two resolutions, a coarser and a finer.
///
/// | Physics | Keys of [reference] | Solver |
/// |---|---|---|
/// | Stationary, arithmetic face averages | `points`, interior nodes | `steady_references` |
/// | `sine_gordon` | `refinements`, `time_refinement` | `PhysicsFamily::solve` |
/// | The others | `refinements` | `PhysicsFamily::solve` |
///
/// Keys that belong to another physics are checked and left out of the resolved settings, so one
/// table can serve a study of several physics.
class CaseReference {
 public:
  /// `attributes` are a library's. Throws InputError.
  CaseReference(const Settings& reference, const Value& attributes,
                at::IntArrayRef prediction_shape);

  /// The keys that bear on this physics, with defaults filled in.
  Value settings() const { return settings_; }
  /// The two multiples of the task grid. Empty where `points` apply instead.
  std::vector<int64_t> refinements() const {
    return steady_ ? std::vector<int64_t>() : resolutions_;
  }
  /// "768 and 1536 points".
  std::string summary() const;
  /// Roughly what both solves of one case cost on one core.
  double seconds() const;
  /// Roughly how many doubles the finer solve holds.
  int64_t values() const { return values_; }
  const std::vector<int64_t>& state_shape() const { return state_shape_; }
  /// Whether even the finer solve has fewer points than the task grid.
  bool is_coarser_than_task() const;

  /// The coarser and the finer solution, on the task grid. Shapes: state. Needs a
  /// live Runtime. Throws SolveFailure, or InputError as `PhysicsFamily::pose` does.
  std::array<Tensor, 2> solve(const CaseInputs& inputs) const;

 private:
  /// Sets `values_`. Throws InputError if `refinements` make them too many.
  void count_values(const Settings& reference);

  std::shared_ptr<const PhysicsFamily> family_;
  const SteadyFamily* steady_ = nullptr;  // The same family, where it is solved by `points`.
  std::vector<int64_t> resolutions_;      // `points` or `refinements`.
  int64_t time_refinement_ = 1;
  int64_t space_axes_ = 1;
  bool is_declared_ = false;  // By a problem file, whose axes may have walls.
  std::vector<int64_t> state_shape_;
  int64_t values_ = 0;
  Value settings_;
};

}  // namespace residua
