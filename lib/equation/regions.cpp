#include "equation/regions.hpp"

#include <boost/pending/disjoint_sets.hpp>

#include <algorithm>
#include <cmath>
#include <format>

#include "core/error.hpp"
#include "equation/interfaces.hpp"
#include "equation/probe.hpp"
#include "geometry/geometry.hpp"

namespace residua {
namespace {

constexpr std::size_t most_levels = 100;
constexpr int most_regions = 40;
/// A point this share of the domain away from an interface is on one side of it.
constexpr double side_distance = 1e-9;

Tensor signs_at(const Program& levels, const Tensor& points) {
  return 1 - 2 * (at::stack(levels(points, {}), 1) < 0).to(at::kDouble);
}

/// Points just below and just above those of an interface.
std::pair<Tensor, Tensor> either_side(const Tensor& points, const LevelFunction& level,
                                      std::optional<int> seam, const std::vector<Axis>& axes) {
  const Tensor step = side_distance * level.normals(points, lengths_of(axes));
  const Tensor below = points - step;
  if (seam) below.select(1, *seam).add_(axes[*seam].max - axes[*seam].min);
  return {below, points + step};
}

/// A tenth wider than the points, within the domain.
CoordinateBox box_around(const Tensor& points, const std::vector<Axis>& axes) {
  CoordinateBox box;
  box.reserve(axes.size());
  for (int64_t a = 0; a < std::ssize(axes); ++a) {
    const Bounds x{points.select(1, a).min().item<double>(),
                   points.select(1, a).max().item<double>()};
    box.push_back({std::max(axes[a].min, x.lower - x.width() / 20),
                   std::min(axes[a].max, x.upper + x.width() / 20)});
  }
  return box;
}

/// From the fluxes' coefficients at some points of each region. Shapes: [n, axes], [n].
std::vector<StiffField> stiff_fields_of(const Problem& problem, int regions, const Tensor& points,
                                        const Tensor& owners) {
  constexpr double least_contrast = 30;
  std::map<std::pair<int, int>, StiffField> found;
  for (const Expression& flux : fluxes_of(problem)) {
    for (const Derivative& d : flux.derivatives()) {
      const int order = order_in_space(d, problem);
      if (order == 0) continue;
      const Tensor sizes =
          values_at(flux.partial(d), problem.parameters, points, arbitrary_fields).abs();
      std::vector<double> medians(regions);
      double least = INFINITY;
      for (int r = 0; r < regions; ++r) {
        // The first points are spread through it, and the others lie at its edges.
        medians[r] = sizes.index({owners == r}).slice(0, 0, 64).median().item<double>();
        if (medians[r] > 0) least = std::min(least, medians[r]);
      }
      for (int r = 0; r < regions; ++r) {
        if (!std::isgreater(medians[r], least_contrast * least)) continue;
        StiffField& own =
            found.try_emplace({r, d.field}, StiffField{r, d.field, order}).first->second;
        own.order = std::min(own.order, order);
        own.contrast = std::max(own.contrast, medians[r] / least);
      }
    }
  }
  std::vector<StiffField> fields;
  fields.reserve(found.size());
  for (const auto& [key, field] : found) fields.push_back(field);
  return fields;
}

/// A level set in the coordinates alone, which may divide regions.
struct Cut {
  Expression level;
  std::optional<int> axis{};  ///< Of a plane across it, which is at `position`.
  double position = 0;
  bool is_seam = false;
  /// Whether it divides regions even if their equations are the same.
  bool is_forced = false;
};

Cut plane_cut(int axis, double position) {
  return {.level = Expression::coordinate(axis) - position, .axis = axis, .position = position};
}

/// Finds the cells between level sets from points on either side of each, and joins neighbours in
/// which the equations are the same.
class RegionFinder {
 public:
  RegionFinder(const Problem& problem, std::vector<Expression> branches,
               const std::vector<Expression>& forced)
      : problem_(problem), branches_(std::move(branches)) {
    for (const Expression& branch : branches_) add_cuts(branch, false);
    for (const Expression& level : forced) add_cuts(level, true);
    // A network cannot differ from itself where a periodic axis closes, so two regions meet there.
    for (int a = 0; a < std::ssize(problem.axes); ++a) {
      if (problem.axes[a].periodic && has_flux_gap(problem, a)) {
        add_plane(a, box_of(problem.axes)[a].middle()).is_forced = true;
      }
    }
  }

  /// Nothing if they are too many.
  std::optional<Regions> regions() {
    if (cuts_.empty()) return Regions{};
    if (cuts_.size() > most_levels) return std::nullopt;
    std::vector<Expression> levels;
    levels.reserve(cuts_.size());
    for (const Cut& cut : cuts_) levels.push_back(cut.level);
    for (int a = 0; a < std::ssize(problem_.axes); ++a) {
      if (!problem_.axes[a].periodic) continue;
      cuts_.push_back(plane_cut(a, problem_.axes[a].min));
      cuts_.back().is_seam = true;
    }
    const Tensor spread = spread_points();
    std::vector<Tensor> on_cuts;
    std::vector<Tensor> beside{spread};
    for (const Cut& cut : cuts_) {
      on_cuts.push_back(points_on(cut, spread));
      const auto [below, above] = sides_of(cut, on_cuts.back());
      beside.insert(beside.end(), {below, above});
    }
    const Tensor points = at::cat(beside);
    Regions found = joined_cells(levels, points);
    if (found.map.count() > most_regions) return std::nullopt;
    if (found.map.count() == 1) return Regions{};
    found.map.geometry = problem_.geometry;
    const Tensor owners = found.map.regions_at(points);
    for (int r = 0; r < found.map.count(); ++r) {
      found.regions[r].box = box_around(points.index({owners == r}), problem_.axes);
    }
    for (std::size_t k = 0; k < cuts_.size(); ++k) add_interfaces(cuts_[k], on_cuts[k], found);
    found.stiff_fields = stiff_fields_of(problem_, found.map.count(), points, owners);
    return found;
  }

 private:
  void add_cuts(const Expression& level, bool is_forced) {
    const std::vector<int> axes = axes_named(level);
    if (axes.size() > 1) {
      cuts_.push_back({.level = with_values(level, problem_.parameters), .is_forced = is_forced});
      return;
    }
    for (const double x : crossings_of(level, problem_.parameters, box_of(problem_.axes))) {
      add_plane(axes[0], x).is_forced |= is_forced;
    }
  }

  Cut& add_plane(int axis, double x) {
    const double near = 3 * side_distance * box_of(problem_.axes)[axis].width();
    const auto same = std::ranges::find_if(cuts_, [&](const Cut& cut) {
      return cut.axis == axis && std::abs(cut.position - x) < near;
    });
    return same == cuts_.end() ? cuts_.emplace_back(plane_cut(axis, x)) : *same;
  }

  /// Evenly in the domain, and then evenly among the slabs between planes, however thin they are.
  Tensor spread_points() const {
    const Tensor even = probe_points(problem_.axes);
    const Tensor by_slabs = probe_points(std::vector<Axis>(problem_.axes.size()));
    for (int a = 0; a < std::ssize(problem_.axes); ++a) {
      std::vector<double> planes{problem_.axes[a].min, problem_.axes[a].max};
      for (const Cut& cut : cuts_) {
        if (cut.axis == a && !cut.is_seam) planes.push_back(cut.position);
      }
      std::ranges::sort(planes);
      const Tensor ends = at::tensor(planes);
      const Tensor place = by_slabs.select(1, a) * (std::ssize(planes) - 1);
      const Tensor slab = place.to(at::kLong);
      by_slabs.select(1, a).copy_(ends.take(slab).lerp(ends.take(slab + 1), place.frac()));
    }
    return problem_.geometry ? at::cat({even, by_slabs, probe_points(problem_)})
                             : at::cat({even, by_slabs});
  }

  Tensor points_on(const Cut& cut, const Tensor& spread) const {
    Tensor points = spread.clone();
    if (cut.axis) {
      points.select(1, *cut.axis).fill_(cut.position);
      return points;
    }
    // Half start from cells around its zeros, since a loop may be too small to be found from afar.
    const std::vector<CoordinateBox> cells =
        cells_around_zeros(cut.level, {}, box_of(problem_.axes), 512);
    auto x = points.accessor<double, 2>();
    for (std::size_t i = 0; i < std::min<std::size_t>(cells.size(), 1024); ++i) {
      for (const int a : axes_named(cut.level)) x[i][a] = cells[i][a].middle();
    }
    const Tensor has_arrived =
        LevelFunction(cut.level, problem_.axes.size()).project(points, lengths_of(problem_.axes));
    const auto [below, above] = sides_of(cut, points);
    return points.index(
        {has_arrived & are_within(below, problem_.axes) & are_within(above, problem_.axes)});
  }

  std::pair<Tensor, Tensor> sides_of(const Cut& cut, const Tensor& points) const {
    return either_side(points, LevelFunction(cut.level, problem_.axes.size()),
                       cut.is_seam ? cut.axis : std::nullopt, problem_.axes);
  }

  /// Without their boxes and interfaces.
  Regions joined_cells(const std::vector<Expression>& levels, const Tensor& points) const {
    const Tensor all_signs = signs_at(Program(levels, {}), points).to(at::kInt);
    std::map<std::vector<int>, int64_t> first_points;
    for (int64_t i = 0; i < points.size(0); ++i) {
      const int* row = all_signs.const_data_ptr<int>() + i * levels.size();
      first_points.try_emplace(std::vector(row, row + levels.size()), i);
    }
    std::vector<int64_t> firsts;
    std::map<std::vector<int>, std::size_t> cells;
    std::vector<std::vector<int>> branch_signs;
    std::vector<std::vector<Expression>> equations;
    for (const auto& [signs, i] : first_points) {
      cells[signs] = firsts.size();
      firsts.push_back(i);
      branch_signs.push_back(branch_signs_at(points.narrow(0, i, 1)));
      equations.push_back(equations_on(branch_signs.back()));
    }

    boost::disjoint_sets_with_storage<> joined(cells.size());
    for (const auto& [signs, cell] : cells) {
      for (std::size_t k = 0; k < levels.size(); ++k) {
        std::vector<int> across = signs;
        across[k] = -across[k];
        const auto next = cells.find(across);
        if (next != cells.end() && !cuts_[k].is_forced &&
            std::ranges::equal(equations[cell], equations[next->second], are_same)) {
          joined.union_set(cell, next->second);
        }
      }
    }
    Regions found{.branches = branches_};
    std::map<std::size_t, int64_t> numbers;
    std::vector<int64_t> owners;
    for (std::size_t cell = 0; cell < cells.size(); ++cell) {
      const auto [entry, is_new] = numbers.try_emplace(joined.find_set(cell), numbers.size());
      if (is_new) found.regions.push_back({.signs = branch_signs[cell]});
      owners.push_back(entry->second);
    }
    found.map = RegionMap(levels, all_signs.index_select(0, at::tensor(firsts)).to(at::kDouble),
                          at::tensor(owners));
    return found;
  }

  std::vector<int> branch_signs_at(const Tensor& point) const {
    std::vector<int> signs;
    for (const Tensor& value : Program(branches_, problem_.parameters)(point, {})) {
      signs.push_back(value.item<double>() < 0 ? -1 : 1);
    }
    return signs;
  }

  std::vector<Expression> equations_on(const std::vector<int>& signs) const {
    std::vector<Expression> equations;
    for (const Family& family : problem_.families) {
      if (family.role == Role::equation) {
        equations.push_back(on_sides(family.residual, branches_, signs));
      }
    }
    return equations;
  }

  void add_interfaces(const Cut& cut, const Tensor& points, Regions& found) const {
    const auto [below, above] = sides_of(cut, points);
    const int count = found.map.count();
    const Tensor pairs = found.map.regions_at(below) * count + found.map.regions_at(above);
    const Tensor seen = pairs.bincount({}, count * count);
    for (int pair = 0; pair < count * count; ++pair) {
      if (pair / count == pair % count || seen.const_data_ptr<int64_t>()[pair] == 0) continue;
      found.interfaces.push_back({.level = cut.level,
                                  .below = pair / count,
                                  .above = pair % count,
                                  .box = box_around(points.index({pairs == pair}), problem_.axes),
                                  .seam = cut.is_seam ? cut.axis : std::nullopt});
    }
  }

  const Problem& problem_;
  std::vector<Expression> branches_;
  std::vector<Cut> cuts_;
};

std::vector<Axis> axes_within(std::vector<Axis> axes, const CoordinateBox& box) {
  for (std::size_t a = 0; a < axes.size(); ++a) {
    axes[a].min = std::max(axes[a].min, box[a].lower);
    axes[a].max = std::min(axes[a].max, box[a].upper);
  }
  return axes;
}

}  // namespace

RegionMap::RegionMap(std::vector<Expression> levels, Tensor signs, Tensor owners)
    : levels_(std::move(levels)),
      program_(levels_, {}),
      signs_(std::move(signs)),
      owners_(std::move(owners)),
      count_(owners_.max().item<int>() + 1) {}

Tensor RegionMap::regions_at(const Tensor& points) const {
  if (count_ == 1 || points.size(0) == 0) return at::zeros({points.size(0)}, at::kLong);
  // A cell too small to have been found counts as its nearest.
  std::vector<Tensor> blocks = points.split(1 << 15);
  for (Tensor& block : blocks) block = signs_at(program_, block).mm(signs_.t()).argmax(1);
  return owners_.take(at::cat(blocks));
}

Expression RegionMap::piecewise(const std::vector<Expression>& by_region) const {
  if (count_ == 1) return by_region.at(0);
  // Divides some cells by one level set after another, until they are all of one region.
  const auto among = [&](const auto& self, const Tensor& cells, int64_t k) -> Expression {
    const Tensor owners = owners_.take(cells);
    if (owners.min().equal(owners.max())) return by_region.at(owners[0].item<int64_t>());
    const Tensor is_below = signs_.select(1, k).take(cells) < 0;
    if (is_below.min().equal(is_below.max())) return self(self, cells, k + 1);
    return where_less(levels_[k], 0, self(self, cells.index({is_below}), k + 1),
                      self(self, cells.index({~is_below}), k + 1));
  };
  return among(among, at::arange(owners_.size(0)), 0);
}

std::vector<Expression> fluxes_of(const Problem& problem) {
  std::vector<Expression> fluxes;
  for (const Family& family : problem.families) {
    if (family.role != Role::equation) continue;
    for (const Divergence& term : divergences_in(family.residual)) fluxes.push_back(term.flux);
  }
  return fluxes;
}

bool has_flux_gap(const Problem& problem, int axis) {
  return std::ranges::any_of(fluxes_of(problem), [&](const Expression& flux) {
    // Less may come from a period that is rounded.
    return gap_between_ends(flux, problem, axis, arbitrary_fields) > 1e-3;
  });
}

int order_in_space(const Derivative& derivative, const Problem& problem) {
  return total_order(derivative.orders) - (problem.has_time() ? derivative.orders[0] : 0);
}

Regions find_regions(const Problem& problem, bool skips_times,
                     const std::vector<Expression>& steep) {
  std::vector<Expression> in_fluxes;
  for (const Expression& flux : fluxes_of(problem)) {
    std::ranges::copy(level_sets(flux), std::back_inserter(in_fluxes));
  }
  const auto is_instant = [](const Expression& level) {
    return axes_named(level) == std::vector{0};
  };
  for (const Family& family : problem.families) {
    for (const Divergence& term : divergences_in(family.residual)) {
      if (term.axis == 0 && std::ranges::any_of(level_sets(term.flux), is_instant))
        skips_times = false;
    }
  }
  std::vector<Expression> all = level_sets(problem);
  for (std::vector<Expression>* branches : {&all, &in_fluxes}) {
    std::erase_if(*branches, [&](const Expression& level) {
      return learned_in(level, problem.learned) || (skips_times && is_instant(level));
    });
    const std::optional<Regions> found = RegionFinder(problem, *branches, {}).regions();
    if (!found) continue;
    if (steep.empty()) return *found;
    const std::optional<Regions> finer = RegionFinder(problem, *branches, steep).regions();
    return finer && finer->stiff_fields.size() > found->stiff_fields.size() ? *finer : *found;
  }
  throw InputError(
      {.place = "[equations]",
       .cause = std::format("what jumps inside `diff` cuts the domain into more than {} regions, "
                            "which is too many to train",
                            most_regions),
       .remedy = "give fine layers or grains one effective coefficient, or solve it with `residua "
                 "reference`"});
}

Locus::Locus(const RegionMap& map, int region, const CoordinateBox& box,
             const std::vector<Axis>& axes)
    : map_(map), domain_(axes), axes_(axes_within(axes, box)), region_(region) {}

Locus::Locus(const RegionMap& map, const Interface& interface, const std::vector<Axis>& axes)
    : Locus(map, interface.above, interface.box, axes) {
  interface_ = interface;
  level_.emplace(interface.level, axes.size());
}

Tensor Locus::admit(Tensor& points) const {
  const Geometry* geometry = map_.geometry.get();
  if (!interface_) {
    const Tensor is_own = map_.regions_at(moved_inside(geometry, points)) == region_;
    return geometry ? is_own & geometry->contains(geometry->coordinates_of(points)) : is_own;
  }
  const bool is_plane = axes_named(interface_->level).size() == 1;
  // The box is flat where a mesh's interface happens to be a plane.
  const Tensor lengths = lengths_of(axes_).maximum(1e-4 * lengths_of(domain_));
  Tensor has_arrived =
      is_plane ? at::ones({points.size(0)}, at::kBool) : level_->project(points, lengths);
  if (geometry) {
    const Tensor own = geometry->coordinates_of(points);
    has_arrived &= interface_->seam ? geometry->contains(own) : geometry->encloses(own);
  }
  const auto [below, above] = either_side(points, *level_, interface_->seam, domain_);
  return has_arrived & are_within(points, domain_) & (map_.regions_at(below) == interface_->below) &
         (map_.regions_at(above) == region_);
}

Tensor Locus::probes(const std::vector<Side>& sides) const {
  return probes_of(Place(domain_, map_.geometry, sides));
}

Tensor Locus::probes_of(const Place& place) const {
  if (place.is_box() || interface_) return probes_in_box(place.sides());
  Tensor points = place.probes();
  const Tensor is_admitted = admit(points);
  points = points.index({is_admitted});
  if (place.is_on_parts()) return points;
  // Its own box finds a small region, and the domain's points find a thin one.
  Tensor others = probes_in_box(place.sides());
  others = others.index({place.admits(others)});
  return others.size(0) > points.size(0) ? others : points;
}

Tensor Locus::probes_in_box(const std::vector<Side>& sides) const {
  Tensor points = probe_points(axes_, sides);
  const auto misses = [&](const Side& side) {
    const auto end = side.at_max ? &Axis::max : &Axis::min;
    return axes_[side.axis].*end != domain_[side.axis].*end;
  };
  if (std::ranges::any_of(axes_, [](const Axis& axis) { return axis.min > axis.max; }) ||
      std::ranges::any_of(sides, misses)) {
    return points.narrow(0, 0, 0);
  }
  const Tensor is_admitted = admit(points);
  return points.index({is_admitted});
}

}  // namespace residua
