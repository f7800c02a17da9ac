#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/progress.hpp"
#include "io/output_path.hpp"
#include "jobs/prediction/locations.hpp"

namespace residua {

/// Values that are made block by block as they are written, so that memory does not grow with a
/// grid.
struct BlockValues {
  static constexpr int64_t points_per_block = 1 << 19;

  Locations locations{};
  std::vector<std::string> names{};
  /// Takes a `block_of` the points to the same, with a field for each name.
  std::function<GridSolution(const GridSolution& block)> fill{};

  double point_count() const;
  /// Throws InputError unless the disk has room for so many bytes at each point.
  void require_room(const Path& out, double bytes_per_point) const;
};

}  // namespace residua
