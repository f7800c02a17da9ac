#include "solvers/tangent/equation/steps.hpp"

#include "core/error.hpp"

namespace residua {

bool has_step(const Tensor& values, const GridLine& line, int64_t a) {
  const auto largest = [](const Tensor& each) { return each.abs().max().item<double>(); };
  // The third difference of a step is twice the first. That of a wave passes 1.5 times the first
  // only below five points to a wavelength.
  const Tensor closed = line.is_periodic() ? at::cat({values, values.slice(a, 0, 4)}, a) : values;
  const double step = largest(closed.diff(1, a));
  return step > 0.2 * largest(values) && largest(closed.diff(3, a)) > 1.5 * step;
}

void require_smooth(const std::string& name, const Tensor& values, const BoxGrid& grid,
                    std::span<const int> orders) {
  for (int64_t a = 0; a < std::ssize(grid.lines); ++a) {
    if (orders[a] == 0 || !has_step(values, grid.lines[a], a)) continue;
    throw InputError(
        {.place = "dataset /inputs/" + name,
         .cause = "jumps from one point to the next, but the problem differentiates it",
         .remedy = "store a smooth field, or on more points; the built-in physics `darcy` keeps "
                   "the flux continuous across a jump"});
  }
}

}  // namespace residua
