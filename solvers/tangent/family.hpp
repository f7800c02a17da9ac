#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/settings.hpp"
#include "rank/physics.hpp"

namespace residua {

/// One dataset under a library's `/inputs`, and its shape for one case.
struct InputLayout {
  std::string name{};
  std::vector<int64_t> shape{};
  bool optional = false;
};

/// An equation with its domain and grids: what all cases of a library have in common.
class PhysicsFamily {
 public:
  virtual ~PhysicsFamily() = default;

  virtual std::vector<InputLayout> inputs() const = 0;
  virtual std::vector<int64_t> task_shape() const = 0;

  /// The problem of one case, whose inputs are finite and laid out as `inputs()` says. Throws
  /// InputError, with a place but no file, if they make it ill-posed or its integrator unstable.
  virtual std::unique_ptr<Physics> pose(const CaseInputs& inputs) const = 0;

  /// The solution, computed with `refinement` times the task grid's points and steps, and then
  /// restricted to the task grid. With refinement 1 it is the zero of the case's defect.
  /// Shape: state. Throws SolveFailure.
  virtual Tensor solve(const CaseInputs& inputs, int64_t refinement) const = 0;

  /// A state on the models' grid, the left inverse of `Physics::lift`. Shapes: state -> prediction.
  virtual Tensor truncate(const Tensor& state) const = 0;
};

/// An axis of a prediction, and the fewest entries that it may have.
struct ArrayAxis {
  std::string_view name;
  int64_t least = 1;
};

/// One value of a library's `physics` attribute.
struct PhysicsKind {
  std::string_view name;
  /// The axes of one prediction, in order.
  std::vector<ArrayAxis> axes;
  /// The attributes that have no default.
  std::vector<std::string> required;
  /// Reads its attributes. `prediction` is a shape that fits `axes`. Throws InputError.
  std::unique_ptr<PhysicsFamily> (*make)(const Settings& attributes, at::IntArrayRef prediction);
};

/// The kind that a library's attributes name. Throws InputError if one that it needs is absent.
PhysicsKind physics_kind(const Settings& attributes);

}  // namespace residua
