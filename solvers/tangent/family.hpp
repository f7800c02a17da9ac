#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/settings.hpp"
#include "rank/physics.hpp"
#include "rank/proxies.hpp"

namespace residua {

/// One dataset under a library's `/inputs`, and its shape for one case.
struct InputLayout {
  std::string name{};
  std::vector<int64_t> shape{};
  bool optional = false;
  /// The shape of a number that varies in space instead, if it may.
  std::vector<int64_t> field_shape{};
  /// Whether it holds the points' places along an axis. One vector may then serve all cases.
  bool is_coordinate = false;
};

/// The points of the models' grid along one axis, which a library's own coordinates must match.
struct AxisCoordinates {
  std::string axis{};
  Tensor values{};
  /// Only the spacing matters, since the equation does not depend on the origin.
  bool any_origin = false;
  /// What to change if they disagree.
  std::string remedy{};
};

struct ProxyOptions {
  /// Where a solver that works on tensors runs.
  at::Device device = at::kCPU;
  /// If the data are known to match one grid best: it has 2^level times the task grid's cells. Its
  /// error is then part of their discrepancy. Spectral solvers pass this over.
  std::optional<int> level{};
};

/// An equation with its domain and grids: what all cases of a library have in common.
class PhysicsFamily {
 public:
  virtual ~PhysicsFamily() = default;

  virtual std::vector<InputLayout> inputs() const = 0;
  virtual std::vector<int64_t> task_shape() const = 0;
  /// Of one frame of a state, or of a stationary one. It is the task's, unless that is a whole
  /// trajectory.
  virtual std::vector<int64_t> frame_shape() const { return task_shape(); }

  /// The problem of one case, whose inputs are finite and laid out as `inputs()` says. Throws
  /// InputError, with a place but no file, if they make it ill-posed or its integrator unstable.
  virtual std::unique_ptr<Physics> pose(const CaseInputs& inputs) const = 0;

  /// The solver behind the default ranking of some cases. It chooses its own scheme, grid and
  /// steps, and does no work before it is asked for a proxy. Throws InputError if a case is
  /// ill-posed. Unless overridden, it climbs the refinements of `solve`.
  virtual std::unique_ptr<ProxySolver> proxy_solver(const std::vector<CaseInputs>& cases,
                                                    const ProxyOptions& options) const;

  /// Whether that solver steps its cases together, and so gains by large batches.
  virtual bool steps_in_batches() const { return false; }

  /// The solution, computed with `refinement` times the task grid's points and steps, and then
  /// restricted to the task grid. With refinement 1 it is the zero of the case's defect.
  /// Shape: state. Throws SolveFailure.
  virtual Tensor solve(const CaseInputs& inputs, int64_t refinement) const = 0;

  /// A state on the models' grid, the left inverse of `Physics::lift`. Shapes: state -> prediction.
  virtual Tensor truncate(const Tensor& state) const = 0;

  virtual std::vector<AxisCoordinates> coordinates() const { return {}; }

  /// The equation, grid and solver as they were understood, one line each.
  virtual std::vector<std::string> description() const { return {}; }

  /// What a user should know before relying on this library's ranking.
  virtual std::vector<std::string> notes() const { return {}; }

  /// The keys of `Physics::estimates`.
  virtual std::vector<std::string> estimate_names() const { return {}; }

  /// Whether `Physics::certifier` gives one.
  virtual bool certifiable() const { return false; }

  /// Roughly how many doubles one case's solve holds beyond a few states, in matrices and factors.
  virtual int64_t working_values() const { return 0; }
};

/// An axis of a prediction (time, x, y, z, point or field), and the fewest entries that it may
/// have.
struct ArrayAxis {
  std::string_view name;
  int64_t least = 1;
  /// An attribute without which a library lacks this axis, if there is one.
  std::string_view only_with{};
};

/// One value of a library's `physics` attribute.
struct PhysicsKind {
  std::string_view name;
  /// The axes of one prediction, in order.
  std::vector<ArrayAxis> axes;
  /// The attributes that have no default.
  std::vector<std::string> required;
  /// Reads its attributes. `prediction` is a shape that fits `axes`; a time axis of length 1 holds
  /// the final frame. Allocates nothing of the grid's size. Throws InputError.
  std::unique_ptr<PhysicsFamily> (*make)(const Settings& attributes, at::IntArrayRef prediction);
  /// Where the attributes decide the axes, this gives them. Throws InputError.
  std::vector<ArrayAxis> (*axes_from)(const Settings& attributes) = nullptr;

  /// Whether a prediction may have a field axis after `axes`, which lack one.
  bool may_add_fields() const { return axes_from && axes.back().name != "field"; }
};

/// The kind that a library's attributes name, with that library's axes. Throws InputError if an
/// attribute that it needs is absent.
PhysicsKind physics_kind(const Settings& attributes);

}  // namespace residua
