#pragma once

#include <array>
#include <optional>
#include <vector>

#include "solvers/discretization/volumes/cell_data.hpp"

namespace residua {

/// Finite volumes for a ConservationLaw by the MUSCL-Hancock scheme: limited slopes of the fields,
/// half a step of the equations within each cell, and Rusanov's flux between the values that gives
/// on the faces. They conserve U to rounding, and converge to the entropy solution.
///
/// Beyond a side, a field is as given there, or else mirrors itself. In a system, a field that is
/// given as zero mirrors its negative, which makes a wall for a velocity.
///
/// Over a bed the slope is that of the surface h + B, as Kurganov and Petrova have it, so that a
/// lake stays at rest. Where the depth all but vanishes there are no slopes.
class VolumeScheme {
 public:
  /// Starts from the initial values, on a grid of centres. The law must outlive it.
  VolumeScheme(const CompiledLaw& law, const Parameters& parameters, BoxGrid cells,
               const KnownField& known = {});

  double time() const { return t_; }
  /// Shape: [fields, grid].
  Tensor fields() const;

  /// One stable step, of at most `longest`. Returns false if the fields are no longer finite.
  bool step(double longest);

 private:
  /// Arrays hold one field after another.
  using Array = std::vector<double>;

  /// Along an axis, the cells are [outer, n, inner] and the faces [outer, n + 1, inner].
  struct Direction {
    CompiledLaw::SpaceAxis kernels;
    int64_t outer = 1;
    int64_t inner = 1;
    int64_t run = 0;  ///< n times inner.
    double spacing = 0;
    Tensor bed_steps{};
    Array rises{};   ///< Of each field across a cell.
    Array depths{};  ///< The mean of those on a cell's two faces, less the cell's own.

    int64_t faces() const { return outer * (run + inner); }
  };

  void bind(const Parameters& parameters, const CellData& data);
  void evaluate(Kernel& kernel, double t, const Array& values, Array& results,
                const std::vector<const double*>& more = {});
  /// Fills the sides' faces of `before` and `after` from the values on their other hand.
  void close_sides(Direction& along, double t, Array& before, Array& after);
  void find_rises(Direction& along);
  void flatten_shallows(Direction& along);
  /// Adds the fluxes' part of U_t to `change_`. Returns the cells that the fastest wave crosses in
  /// a unit of time.
  double add_fluxes(Direction& along, double t);
  double find_change(double h);
  void recover_fields(double t);

  const CompiledLaw& law_;
  BoxGrid cells_;
  int64_t size_;
  Kernel conserved_;
  Kernel newton_step_;
  Kernel rate_;
  std::optional<Kernel> sources_;
  std::vector<Direction> directions_;
  double t_;
  double signal_ = 0;
  double dry_ = 0;  // The least depth.
  double steepness_ = 1;
  Array w_;
  Array u_;
  Array rates_;
  Array middle_;  // The fields half a step on.
  Array change_;
  Array before_;  // On the faces.
  Array after_;
  std::array<Array, 3> parts_;
  Array scratch_;
  std::vector<const double*> inputs_;
};

}  // namespace residua
