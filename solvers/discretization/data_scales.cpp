#include "solvers/discretization/data_scales.hpp"

#include <boost/math/tools/roots.hpp>

#include <algorithm>
#include <cmath>

#include "equation/narrow_features.hpp"

namespace residua {

DataScales::DataScales(const Problem& problem)
    : axes_(problem.axes), stretches_(axes_.size()), milder_(axes_.size()) {
  const FineDetail detail = fine_detail(problem);
  for (std::size_t a = 0; a < detail.wave_lengths.size(); ++a) {
    if (detail.wave_lengths[a] == INFINITY) continue;
    milder_[a].push_back({axes_[a].min, axes_[a].max, detail.wave_lengths[a]});
  }
  for (const NarrowFeature& feature : detail.features) {
    CoordinateBox core = feature.cells.empty() ? feature.box : feature.cells.front();
    for (const CoordinateBox& cell : feature.cells) core = hull_of(core, cell);
    for (std::size_t a = 0; a < axes_.size(); ++a) {
      if (!std::isfinite(feature.lengths[a])) continue;
      // An even grid soon resolves this, and serves better if it moves.
      const bool is_mild = 64 * feature.lengths[a] > axes_[a].max - axes_[a].min;
      // Steps in time are cheap to place, so they take in the tails too.
      const Bounds& extent = axes_[a].name == "t" ? feature.box[a] : core[a];
      (is_mild ? milder_ : stretches_)[a].push_back(
          {extent.lower, extent.upper, feature.lengths[a]});
    }
  }
}

std::vector<NarrowStretch> DataScales::all_along(int axis) const {
  std::vector<NarrowStretch> all = stretches_[axis];
  all.insert(all.end(), milder_[axis].begin(), milder_[axis].end());
  return all;
}

bool DataScales::are_seen_by(const BoxGrid& grid) const {
  for (auto a = static_cast<int>(axes_.size() - grid.lines.size());
       const GridLine& line : grid.lines) {
    for (const auto& [from, to, length] : all_along(a++)) {
      if (length < 1e-10 * line.length()) return false;  // Rounding blurs its place.
      if (line.places.empty() && line.spacing() > 2 * length) return false;
      for (std::size_t i = 1; i < line.places.size(); ++i) {
        const double overlap = std::min(line.places[i], to) - std::max(line.places[i - 1], from);
        if (overlap > 1e-3 * length && line.places[i] - line.places[i - 1] > 2 * length)
          return false;
      }
    }
  }
  return true;
}

double DataScales::cumulated(int axis, double x) const {
  const Axis& span = axes_[axis];
  const double even = x / (span.max - span.min);
  if (stretches_[axis].empty()) return even;
  // Cells widen in proportion to their distance from a stretch.
  double crowded = 0;
  for (const auto& [from, to, length] : stretches_[axis]) {
    const auto count = [&, core = std::max(length, (to - from) / 6)](double place) {
      return std::asinh((place - (from + to) / 2) / core);
    };
    crowded += count(x) / (count(span.max) - count(span.min));
  }
  return (even + crowded / static_cast<double>(stretches_[axis].size())) / 2;
}

GridLine DataScales::fitted_line(int axis, const std::vector<double>& cuts, int64_t cells,
                                 int64_t least) const {
  const Axis& span = axes_[axis];
  GridLine line{span.min, span.max};
  // A piece's ends lie just inside it, so that its branches are in force there.
  const double inset = 1e-12 * std::max({line.length(), std::abs(span.min), std::abs(span.max)});
  for (std::size_t piece = 0; piece <= cuts.size(); ++piece) {
    const double from = piece == 0 ? span.min : cuts[piece - 1];
    const double to = piece == cuts.size() ? span.max : cuts[piece];
    const double first = cumulated(axis, from);
    const double share = cumulated(axis, to) - first;
    const int64_t count = std::max<int64_t>(std::llround(share * cells), least);
    if (piece > 0) line.breaks.push_back(std::ssize(line.places));
    line.places.push_back(from + (piece > 0 || span.periodic ? inset : 0));
    for (int64_t i = 1; i < count; ++i) {
      const auto excess = [&](double x) { return cumulated(axis, x) - first - share * i / count; };
      const auto is_found = [&](double a, double b) { return b - a < 1e-3 * inset; };
      line.places.push_back(
          boost::math::tools::bisect(excess, line.places.back(), to, is_found).first);
    }
    line.places.push_back(to - (piece < cuts.size() || span.periodic ? inset : 0));
  }
  line.points = std::ssize(line.places);
  return line;
}

}  // namespace residua
