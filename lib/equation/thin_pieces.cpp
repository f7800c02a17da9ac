#include "equation/thin_pieces.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "equation/interfaces.hpp"
#include "equation/steep_features.hpp"

namespace residua {
namespace {

NarrowFeature piece_in(const CoordinateBox& box, const CoordinateBox& domain) {
  NarrowFeature piece{.box = box, .cells = {box}};
  for (std::size_t a = 0; a < box.size(); ++a) {
    const bool is_thin = box[a].width() < narrow_share * domain[a].width();
    piece.lengths.push_back(is_thin ? box[a].width() : INFINITY);
  }
  return piece;
}

/// A level set's value and its gradient, in units of the domain's sides, and then its second
/// derivatives in the same.
std::vector<Expression> with_two_derivatives(const Expression& level, const CoordinateBox& domain) {
  const auto axes = static_cast<int>(domain.size());
  std::vector<Expression> parts{level};
  for (int k = 0; k <= axes; ++k) {
    for (int a = 0; a < axes; ++a) parts.push_back(domain[a].width() * parts[k].along(a));
  }
  return parts;
}

/// The strip between a level set that is no plane and the zeros that run along it, its own or
/// another's, if that is thin for most of the way. `cells` cover its zeros.
std::optional<NarrowFeature> strip_along(std::size_t own, const std::vector<BoundsProgram>& levels,
                                         const std::vector<CoordinateBox>& cells,
                                         const CoordinateBox& domain) {
  const std::size_t axes = domain.size();
  const auto steepness = [&](const std::vector<Bounds>& at) {
    double squares = 0;
    for (std::size_t a = 1; a <= axes; ++a) squares += std::pow(at[a].middle(), 2);
    return std::sqrt(squares);
  };
  std::vector<double> widths;
  std::vector<double> normal(axes);  // The largest of each component.
  const std::size_t stride = cells.size() / 16 + 1;
  for (std::size_t k = 0; k < cells.size(); k += stride) {
    CoordinateBox point = centre_of(cells[k]);
    std::vector<Bounds> at = levels[own](point);
    for (int iteration = 0; iteration < 30; ++iteration, at = levels[own](point)) {
      for (std::size_t a = 0; a < axes; ++a) {
        const double move = at[0].middle() * at[a + 1].middle() / std::pow(steepness(at), 2);
        point[a].lower = point[a].upper -= std::isfinite(move) ? move * domain[a].width() : 0;
      }
    }
    double bend = 0;
    for (std::size_t a = 0; a < axes; ++a) {
      normal[a] = std::max(normal[a], std::abs(at[a + 1].middle()) / steepness(at));
      for (std::size_t b = 0; b < axes; ++b) {
        bend += at[a + 1].middle() * at[b + 1].middle() * at[1 + axes * (a + 1) + b].middle();
      }
    }
    double width = 2 * std::pow(steepness(at), 3) / std::abs(bend);
    for (const BoundsProgram& other : levels) {
      const std::vector<Bounds> there = other(point);
      const double distance = std::abs(there[0].middle()) / steepness(there);
      if (distance > 1e-10) width = std::min(width, distance);
    }
    widths.push_back(std::isnan(width) ? INFINITY : width);
  }
  std::ranges::sort(widths);
  if (widths.empty() || widths[widths.size() / 2] >= narrow_share) return std::nullopt;
  NarrowFeature strip{.box = cells.front(), .cells = cells};
  for (const CoordinateBox& cell : cells) strip.box = hull_of(strip.box, cell);
  for (std::size_t a = 0; a < axes; ++a) {
    const double share = widths[widths.size() / 2] / normal[a];
    strip.lengths.push_back(share < narrow_share ? share * domain[a].width() : INFINITY);
  }
  return strip;
}

}  // namespace

std::vector<NarrowFeature> thin_pieces(const Expression& expression, const Parameters& parameters,
                                       const CoordinateBox& domain) {
  std::vector<NarrowFeature> pieces;
  std::vector<std::vector<double>> planes(domain.size());
  const std::vector<Expression> levels = level_sets(expression);
  std::vector<BoundsProgram> programs;
  for (std::size_t k = 0; k < levels.size(); ++k) {
    if (const std::vector<int> axes = axes_named(levels[k]); axes.size() == 1) {
      std::ranges::copy(crossings_of(levels[k], parameters, domain),
                        std::back_inserter(planes[axes[0]]));
      continue;
    }
    while (programs.size() < levels.size()) {
      programs.emplace_back(with_two_derivatives(levels[programs.size()], domain), parameters);
    }
    std::vector<NarrowFeature> loops;
    for (const CoordinateBox& cell : cells_around_zeros(levels[k], parameters, domain, 256)) {
      join_feature(loops, {.box = cell, .cells = {cell}});
    }
    for (const NarrowFeature& loop : loops) {
      pieces.push_back(piece_in(loop.box, domain));
      if (std::ranges::min(pieces.back().lengths) < INFINITY) continue;
      if (auto strip = strip_along(k, programs, loop.cells, domain)) pieces.back() = *strip;
    }
  }
  for (std::size_t a = 0; a < domain.size(); ++a) {
    if (planes[a].empty()) continue;
    planes[a].insert(planes[a].end(), {domain[a].lower, domain[a].upper});
    std::ranges::sort(planes[a]);
    for (std::size_t k = 1; k < planes[a].size(); ++k) {
      CoordinateBox slab = domain;
      slab[a] = {planes[a][k - 1], planes[a][k]};
      pieces.push_back(piece_in(slab, domain));
    }
  }
  // A level set that touches zero, or two that coincide, enclose nothing.
  std::erase_if(pieces, [&](const NarrowFeature& piece) {
    for (std::size_t a = 0; a < domain.size(); ++a) {
      if (piece.lengths[a] < 1e-10 * domain[a].width()) return true;
    }
    return std::ranges::min(piece.lengths) == INFINITY;
  });
  return pieces;
}

}  // namespace residua
