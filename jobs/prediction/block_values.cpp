#include "jobs/prediction/block_values.hpp"

#include <format>

#include "io/disk.hpp"

namespace residua {

double BlockValues::point_count() const {
  double count = 1;
  for (const int64_t extent : locations.points.shape()) count *= static_cast<double>(extent);
  return count;
}

void BlockValues::require_room(const Path& out, double bytes_per_point) const {
  require_disk_space(out, bytes_per_point * point_count(),
                     std::format("a prediction at {:.3g} points", point_count()),
                     "ask for fewer points, or write to another disk");
}

}  // namespace residua
