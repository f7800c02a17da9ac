#pragma once

#include <vector>

#include "solvers/tangent/equation/workspace.hpp"

namespace residua {

/// A field on its own grid, and on that grid halved again and again. What is smooth in it is
/// sampled, and the rest is averaged, so that it does not alias.
class FieldLevels {
 public:
  /// Down to the level `lowest`, and at least to -2.
  FieldLevels(const Tensor& values, const BoxGrid& grid, int lowest, GridWorkspace& workspace);

  /// At a level from `lowest` to 0.
  const Tensor& at(int level) const { return values_[-level]; }

  /// The lowest level from which each next one adds less than the one before. Only from there does
  /// the change between two grids say what finer ones would add.
  int first_telling_level() const;

  /// The root mean square of the field, and of what its own grid probably misses.
  double size() const { return size_; }
  double unresolved() const;
  /// A stand-in for that: what interpolation gets wrong between its points, and what they alias.
  Tensor missed(const BoxGrid& grid, GridWorkspace& workspace) const;

 private:
  std::vector<Tensor> values_;
  std::vector<double> details_;  // Of each level, the root mean square of what the next lacks.
  double size_;
};

}  // namespace residua
