#include "jobs/ranking/axis_order.hpp"

#include <algorithm>
#include <numeric>

namespace residua {

std::string label_of(const Hdf5Dimension& dimension) {
  if (!dimension.label.empty()) return dimension.label;
  return dimension.scale.substr(dimension.scale.rfind('/') + 1);
}

std::vector<int64_t> settle_order(const AxisNames& said, const AxisNames& axes) {
  std::vector<int64_t> stored_at(axes.size());
  std::iota(stored_at.begin(), stored_at.end(), 0);
  const auto agrees = [](const auto& label, const auto& axis) {
    return label.empty() || label == axis;
  };
  if (std::ranges::equal(said, axes, agrees)) return stored_at;

  int64_t unnamed = 0;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    auto found = std::ranges::find(said, axes[i]);
    if (found == said.end()) {
      found = std::ranges::find(said, "");
      if (found == said.end() || ++unnamed > 1) return {};
    }
    stored_at[i] = found - said.begin();
  }
  return stored_at;
}

}  // namespace residua
