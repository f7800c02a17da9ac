#include "equation/observations.hpp"

#include <format>

#include "equation/printer.hpp"

namespace residua {
namespace {

void require_inside(const Settings& entry, const Tensor& points, const Problem& problem) {
  for (int64_t a = 0; a < std::ssize(problem.axes); ++a) {
    const Axis& axis = problem.axes[a];
    const double rounding = observation_rounding * (axis.max - axis.min);
    const Tensor x = points.select(1, a);
    const Tensor outside = ((x < axis.min - rounding) | (x > axis.max + rounding)).nonzero();
    if (axis.periodic || outside.numel() == 0) continue;
    throw entry.error(
        "file",
        std::format("{} has observations outside {} from {:g} to {:g}: {} of {}, the first at {}",
                    entry.text("file", ""), axis.name, axis.min, axis.max, outside.numel(),
                    points.size(0), written_point(points[outside[0].item<int64_t>()], problem)),
        "check the file's units, and remove those rows or widen [domain]");
  }
}

}  // namespace

std::string data_family_name(const std::string& entry, const std::string& field) {
  return entry + "_" + field;
}

std::vector<Family> data_families(const Settings& entry, const std::string& name,
                                  const Tensor& rows, const Problem& problem) {
  const int64_t axes = std::ssize(problem.axes);
  require_shape(rows, {any_extent, axes + std::ssize(problem.fields)}, "observations");
  std::vector<Family> families;
  for (int field = 0; field < std::ssize(problem.fields); ++field) {
    const Tensor is_observed = rows.select(1, axes + field).isfinite();
    const Tensor own = rows.index_select(0, is_observed.nonzero().flatten());
    if (own.size(0) == 0) continue;
    families.push_back({.name = data_family_name(name, problem.fields[field]),
                        .role = Role::data,
                        .residual = Expression::of({.field = field}),
                        .observed_at = own.narrow(1, 0, axes).contiguous(),
                        .observed = own.select(1, axes + field).contiguous()});
    require_inside(entry, families.back().observed_at, problem);
  }
  if (families.empty()) {
    throw entry.error("file", entry.text("file", "") + " holds no value of any field",
                      "give it numbers in a column named one of " + join(problem.fields));
  }
  return families;
}

}  // namespace residua
