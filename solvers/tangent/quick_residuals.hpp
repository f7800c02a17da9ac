#pragma once

#include <memory>

#include "rank/physics.hpp"

namespace residua {

/// A PhysicsFamily whose own defect can cost far more than its ranking, and that has a cheaper one
/// for the raw residual's order.
class QuickResiduals {
 public:
  virtual ~QuickResiduals() = default;

  /// As `PhysicsFamily::pose`.
  virtual std::unique_ptr<Physics> pose_quickly(const CaseInputs& inputs) const = 0;
};

}  // namespace residua
