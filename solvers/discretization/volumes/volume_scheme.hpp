#pragma once

#include <array>
#include <map>

#include "equation/program.hpp"
#include "solvers/discretization/grid.hpp"
#include "solvers/discretization/volumes/conservation_law.hpp"

namespace residua {

/// Finite volumes for a ConservationLaw, with minmod slopes of the fields, Rusanov's flux and
/// two-stage SSP Runge-Kutta. They conserve U to rounding, and converge to the entropy solution.
///
/// Beyond a side, a field is as given there, or else mirrors itself. In a system, a field that is
/// given as zero mirrors its negative, which makes a wall for a velocity.
class VolumeScheme {
 public:
  /// Starts from the initial values, at the centres of the grid's cells.
  VolumeScheme(const Problem& problem, const ConservationLaw& law, BoxGrid cells);

  double time() const { return t_; }
  /// Shape: [fields, grid].
  const Tensor& fields() const { return w_; }

  /// One stable step, of at most `longest`. Returns false if the fields are no longer finite.
  bool step(double longest);

 private:
  struct Rate {
    Tensor change;  ///< U_t.
    double signal;  ///< The cells that the fastest wave crosses in a unit of time.
  };
  struct Face {
    Program program;  ///< U, F and the waves' speed.
    Tensor points;    ///< Three times over.
  };
  struct Wall {
    Program value;
    Tensor points;
    bool reflects;
  };

  Rate rate(double t, const Tensor& w);
  /// With two more cells beyond each side of an axis.
  Tensor with_ghosts(double t, const Tensor& w, int64_t axis);
  /// The fields that have these conserved values, from a guess.
  Tensor fields_of(double t, const Tensor& u, Tensor w);

  BoxGrid cells_;
  std::vector<bool> is_periodic_;
  Tensor centres_;
  Program sources_;
  Program newton_step_;  // Its further fields are the conserved values.
  bool is_linear_;       // Whether U is.
  std::vector<Face> faces_;
  std::map<std::array<int64_t, 3>, Wall> walls_;  // By axis, side and field.
  double t_;
  Tensor w_;
  Tensor u_;
};

}  // namespace residua
