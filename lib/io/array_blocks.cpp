#include "io/array_blocks.hpp"

#include <algorithm>

namespace residua {

void for_each_block(at::IntArrayRef shape, int64_t most,
                    const std::function<void(const ArrayBlock&)>& use) {
  if (std::ranges::count(shape, 0) > 0) return;
  const int64_t last = std::ssize(shape) - 1;
  // The last axes are whole, one is cut, and those before it go entry by entry.
  std::vector<int64_t> steps(shape.size());
  for (int64_t axis = last; axis >= 0; --axis) {
    steps[axis] = std::clamp<int64_t>(most, 1, shape[axis]);
    most /= shape[axis];
  }
  ArrayBlock block{.offsets = std::vector<int64_t>(shape.size(), 0), .extents = steps};
  for (int64_t moved = 0; moved >= 0;) {
    for (int64_t axis = 0; axis <= last; ++axis) {
      block.extents[axis] = std::min(steps[axis], shape[axis] - block.offsets[axis]);
    }
    use(block);
    for (moved = last; moved >= 0; --moved) {
      block.offsets[moved] += steps[moved];
      if (block.offsets[moved] < shape[moved]) break;
      block.offsets[moved] = 0;
    }
  }
}

}  // namespace residua
