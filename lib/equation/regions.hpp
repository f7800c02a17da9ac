#pragma once
// The regions into which the branches of a problem's equations cut its domain. Within each the
// equations are smooth, and so is the solution. Tensors are on the CPU.

#include <optional>
#include <vector>

#include "equation/level_function.hpp"
#include "equation/place.hpp"

namespace residua {

/// Which region each point belongs to, by the signs that some level sets have there.
class RegionMap {
 public:
  /// One region.
  RegionMap() = default;
  /// `levels` name coordinates alone. Each row of `signs`, of 1 and -1, is a cell of the region in
  /// `owners`. Shapes: [cells, levels], float64; [cells], int64.
  RegionMap(std::vector<Expression> levels, Tensor signs, Tensor owners);

  int count() const { return count_; }
  /// Shapes: [n, axes], float64 -> [n], int64.
  Tensor regions_at(const Tensor& points) const;

  /// The expression that is `by_region[r]` in region r.
  Expression piecewise(const std::vector<Expression>& by_region) const;

  const std::vector<Expression>& levels() const { return levels_; }
  const Tensor& signs() const { return signs_; }
  const Tensor& owners() const { return owners_; }

  /// The regions fill the box. Only what lies in this geometry counts for a `Locus`, if it is set.
  std::shared_ptr<const Geometry> geometry{};

 private:
  std::vector<Expression> levels_;
  Program program_{{}, {}};
  Tensor signs_;
  Tensor owners_;
  int count_ = 1;
};

struct Region {
  CoordinateBox box{};       ///< Around it.
  std::vector<int> signs{};  ///< Of `Regions::branches`, for `on_sides`.
};

/// Where two regions meet on the zeros of one level set.
struct Interface {
  Expression level{};
  /// The regions where the level set is negative, and positive.
  int below = 0;
  int above = 0;
  CoordinateBox box{};  ///< Around it. That of a plane across an axis has no width there.
  /// If it is where this periodic axis closes. It lies at the near end, and `below` at the far one.
  std::optional<int> seam{};
};

/// A field in a region whose flux has a far larger coefficient than elsewhere, as in a good
/// conductor. It may then vary by next to nothing there, while its flux is as large as any.
struct StiffField {
  int region = 0;
  int field = 0;
  int order = 1;        ///< In space, of the lowest derivative that has such a coefficient.
  double contrast = 1;  ///< That coefficient over the least of any region.
};

struct Regions {
  RegionMap map{};
  std::vector<Expression> branches{};  ///< Level sets, in the problem's parameters.
  std::vector<Region> regions{};       ///< None, if nothing cuts the domain.
  std::vector<Interface> interfaces{};
  std::vector<StiffField> stiff_fields{};
};

int order_in_space(const Derivative& derivative, const Problem& problem);

/// Each flux of the equations, and those within them.
std::vector<Expression> fluxes_of(const Problem& problem);
/// Whether one of those differs between the two ends of an axis, for the same fields.
bool has_flux_gap(const Problem& problem, int axis);

/// With `skips_times`, no instant divides regions, unless a step in time is differentiated. Where
/// the regions would be too many, only fluxes divide them. Throws InputError if they still are. The
/// zeros of `steep`, which name coordinates alone, divide regions if that sets a stiff field apart.
Regions find_regions(const Problem& problem, bool skips_times,
                     const std::vector<Expression>& steep = {});

/// A region or an interface, within a box.
class Locus {
 public:
  /// `map` must outlive it. `axes` are those of the problem, or of a window of it.
  Locus(const RegionMap& map, int region, const CoordinateBox& box, const std::vector<Axis>& axes);
  Locus(const RegionMap& map, const Interface& interface, const std::vector<Axis>& axes);

  /// Those of the box.
  const std::vector<Axis>& axes() const { return axes_; }
  bool is_interface() const { return interface_.has_value(); }
  /// Which points of the box lie in it, after they have been moved onto it if it is a curved
  /// interface. Shapes: [n, axes] -> [n].
  Tensor admit(Tensor& points) const;
  /// Those probe points that it admits, inside or on some sides of the domain. Shape: [any, axes].
  Tensor probes(const std::vector<Side>& sides = {}) const;
  /// The same of a place's.
  Tensor probes_of(const Place& place) const;

 private:
  Tensor probes_in_box(const std::vector<Side>& sides) const;

  const RegionMap& map_;
  std::vector<Axis> domain_;
  std::vector<Axis> axes_;
  int region_ = 0;
  std::optional<Interface> interface_;
  std::optional<LevelFunction> level_;
};

}  // namespace residua
