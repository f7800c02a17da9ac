#pragma once

#include "solvers/discretization/grid.hpp"
#include "solvers/tangent/shooting.hpp"

namespace residua {

/// A built-in physics in time. Its input `initial` is a frame on the models' grid, which is
/// periodic or of cell centres.
class MarchingFamily : public PhysicsFamily {
 public:
  std::vector<int64_t> task_shape() const final { return frame_on(grid_); }
  std::unique_ptr<Physics> pose(const CaseInputs& inputs) const override;
  Tensor solve(const CaseInputs& inputs, int64_t refinement) const override;
  Tensor truncate(const Tensor& state) const final;
  std::vector<AxisCoordinates> coordinates() const final;
  std::vector<std::string> notes() const override { return time_.notes(); }

 protected:
  /// With no `fields`, a frame has no axis for them.
  MarchingFamily(const Timeline& time, BoxGrid models, BoxGrid task, int64_t fields)
      : time_(time), models_(std::move(models)), grid_(std::move(task)), fields_(fields) {}
  /// On a period, from the attributes `length`, `task_points`, `duration` and `substeps`.
  MarchingFamily(const Settings& attributes, at::IntArrayRef prediction, int64_t fields);

  /// The case's integrator on `fine`, the task grid refined, where it starts from `initial`.
  virtual FrameMap map(const CaseInputs& inputs, const BoxGrid& fine, const Tensor& initial,
                       int64_t refinement) const = 0;

  SteppedCase stepped(const CaseInputs& inputs, int64_t refinement) const;
  const Timeline& time() const { return time_; }
  const BoxGrid& models() const { return models_; }
  const BoxGrid& grid() const { return grid_; }
  InputLayout initial_layout() const { return {.name = "initial", .shape = frame_on(models_)}; }
  /// "128 points on a period of 1, lifted to 384".
  std::string describe_period() const;

 private:
  std::vector<int64_t> frame_on(const BoxGrid& grid) const {
    return fields_ > 0 ? grid.shape(fields_) : grid.shape();
  }

  Timeline time_;
  BoxGrid models_;
  BoxGrid grid_;
  int64_t fields_;
};

}  // namespace residua
