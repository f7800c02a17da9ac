#include "equation/corners.hpp"

#include <cmath>
#include <optional>

#include "equation/interfaces.hpp"
#include "equation/jump_conditions.hpp"

namespace residua {
namespace {

/// The share of the domain down to which a corner is resolved.
constexpr double corner_share = 1e-4;

struct Sheet {
  Expression level;
  LevelFunction function;
  Tensor points;
};

/// One sheet's level set as a distance in corner widths, if the other sheet's points reach its
/// zeros at an angle.
std::optional<Expression> distance_at_corner(const Sheet& sheet, const Sheet& other,
                                             const Tensor& lengths) {
  const Tensor steps = sheet.function.step_to(other.points, at::zeros({}, at::kDouble), lengths);
  const auto [distance, nearest] =
      (steps / lengths.clamp_min(1e-300)).norm(2, 1).nan_to_num(1).min(0);
  const Tensor point = other.points[nearest].unsqueeze(0);
  const Tensor normal = sheet.function.normals(point, lengths);
  const auto cosine =
      (normal * other.function.normals(point, lengths) / lengths.square()).nansum().item<double>();
  const auto rise =
      (sheet.function.values(point + corner_share * normal) - sheet.function.values(point))
          .item<double>();
  if (distance.item<double>() > 0.02 || std::abs(cosine) > 0.95 || !std::isnormal(rise))
    return std::nullopt;
  return sheet.level / rise;
}

}  // namespace

std::vector<ThinLayer> corner_layers(const Problem& problem, const Regions& regions) {
  std::vector<Sheet> sheets;
  for (const Interface& interface : regions.interfaces) {
    if (interface.seam || !has_jumping_flux(problem, regions, interface)) continue;
    const Tensor points = Locus(regions.map, interface, problem.axes).probes();
    if (!sheets.empty() && are_same(sheets.back().level, interface.level)) {
      sheets.back().points = at::cat({sheets.back().points, points});
    } else {
      sheets.push_back({interface.level, {interface.level, problem.axes.size()}, points});
    }
  }
  const Tensor lengths = lengths_of(problem.axes);
  if (problem.has_time()) lengths[0] = 0;
  std::vector<ThinLayer> corners;
  for (std::size_t i = 0; i < sheets.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      const std::optional<Expression> first = distance_at_corner(sheets[i], sheets[j], lengths);
      const std::optional<Expression> second = distance_at_corner(sheets[j], sheets[i], lengths);
      if (first && second) corners.push_back({*first, *second});
    }
  }
  return corners;
}

}  // namespace residua
