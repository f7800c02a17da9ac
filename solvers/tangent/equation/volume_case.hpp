#pragma once

#include <map>
#include <memory>

#include "solvers/tangent/equation/formed_case.hpp"
#include "solvers/tangent/ladder.hpp"

namespace residua {

/// A case of a conservation law by finite volumes. At level 0 their faces lie on the task grid.
class VolumeCase {
 public:
  explicit VolumeCase(FormedCase formed);

  /// How much of the largest step between nearby cells outlasts a halving of their width: a half
  /// where the flow is smooth, and all where it jumps. It is found on the first grids that say the
  /// former, or else at about the task grid, and is 1 if the solves fail.
  double lasting_steepness();
  static constexpr double smooth_share = 0.65;
  static constexpr double jumping_share = 0.85;
  /// Whether the data have jumps or kinks, or the inputs are barely resolved.
  bool has_rough_data() const;

  static Ladder ladder(const std::shared_ptr<VolumeCase>& solver);

 private:
  struct Solved {
    Tensor values{};
    /// A quarter of the jump at each node that lies within a cell or two of one.
    Tensor beside_jumps{};
    double steepest = 0;  ///< As a share of a field's range.
  };

  /// `shift` is that of the jumps in the known fields, as in `transfer_sharply`.
  Solved solve(int level, bool whole_state = false, double shift = 0) const;
  const Solved& solved(int level);
  BoxGrid cells_at(int level) const;
  bool has_rough_inputs() const;
  std::vector<Tensor> alternatives(int level);

  FormedCase formed_;
  int coarsest_ = 0;
  int finest_ = 0;
  std::map<int, Solved> solved_;
  std::map<int, std::vector<Tensor>> alternatives_;
};

}  // namespace residua
