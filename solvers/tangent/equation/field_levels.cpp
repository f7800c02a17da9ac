#include "solvers/tangent/equation/field_levels.hpp"

#include <algorithm>
#include <cmath>

#include "solvers/tangent/levels.hpp"

namespace residua {
namespace {

/// A share of the field that float32 would hardly hold.
constexpr double negligible_detail = 1e-6;

double rms_of(const Tensor& values) {
  const Tensor flat = values.view(-1);
  return std::sqrt(flat.dot(flat).item<double>() / static_cast<double>(values.numel()));
}

}  // namespace

FieldLevels::FieldLevels(const Tensor& values, const BoxGrid& grid, int lowest,
                         GridWorkspace& workspace)
    : values_{values}, size_(rms_of(values)) {
  for (int level = -1; level >= std::min(lowest, -2) && !grid.lines.empty(); --level) {
    const BoxGrid fine = grid_at(grid, level + 1);
    const BoxGrid coarse = grid_at(grid, level);
    const Tensor sampled = workspace.interpolate(values_.back(), fine, coarse);
    const Tensor excess = workspace.interpolate(sampled, coarse, fine).sub_(values_.back());
    details_.push_back(rms_of(excess));
    values_.push_back(sampled - workspace.average(excess, fine, coarse));
  }
}

int FieldLevels::first_telling_level() const {
  int k = 0;
  while (k + 1 < std::ssize(details_) &&
         details_[k] <= std::max(0.6 * details_[k + 1], negligible_detail * size_)) {
    ++k;
  }
  return -k - 1;
}

double FieldLevels::unresolved() const {
  if (details_.empty()) return 0;
  return details_[0] < details_[1] ? details_[0] * details_[0] / details_[1] : details_[0];
}

Tensor FieldLevels::missed(const BoxGrid& grid, GridWorkspace& workspace) const {
  const BoxGrid coarse = grid_at(grid, -1);
  const Tensor sampled = workspace.interpolate(values_[0], grid, coarse);
  const Tensor between = workspace.interpolate(sampled, coarse, grid).sub_(values_[0]);
  // Where the field is rough, that is mostly aliasing too.
  const double share = std::min(unresolved() / details_[0], 1.0 / 8);
  const Tensor aliases = aliasing_of(values_[0], grid);
  return at::add(between * share, aliases,
                 std::min(1.0, unresolved() / (rms_of(aliases) + 1e-300)));
}

}  // namespace residua
