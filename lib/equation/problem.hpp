#pragma once

#include <string>
#include <vector>

#include "core/settings.hpp"
#include "core/tensor.hpp"
#include "equation/expression.hpp"

namespace residua {

struct Axis {
  std::string name{};
  double min = 0;
  double max = 1;
  bool periodic = false;
};

/// A face of the domain.
struct Side {
  int axis = 0;
  bool at_max = false;
  bool operator==(const Side&) const = default;
};

enum class Role { equation, initial, boundary };

/// One residual, to be driven to zero inside the domain or on some of its sides.
struct Family {
  std::string name{};  ///< "pde", "initial_u", "initial_u_t", "walls".
  Role role = Role::equation;
  Expression residual{};      ///< For an initial family: u - (what was written).
  std::vector<Side> sides{};  ///< Empty for an equation; {t_min} for an initial family.
  double weight = 1;
  /// Whether its loss is the sum of the sides' means, and not one mean over them all.
  bool sums_sides = false;
};

/// A quantity on which the relative error is taken.
struct Score {
  std::string name{};
  Expression expression{};
};

struct Problem {
  std::vector<std::string> fields{};
  std::vector<Axis> axes{};  ///< Always in the order t, x, y, z.
  Parameters parameters{};
  /// Equations first, then initial, then boundary families, each in the order written.
  std::vector<Family> families{};
  std::vector<Expression> exact{};  ///< One per field, or none.
  std::vector<Score> scores{};      ///< By default each field.
  std::vector<int64_t> grid{};      ///< Points per axis.
  /// Whether the grid holds the far end of a periodic axis, which repeats the near one. It holds
  /// both ends of any other axis.
  bool repeats_ends = true;

  bool has_time() const { return axes.front().name == "t"; }
  /// The cells into which the grid cuts an axis.
  int64_t grid_cells(std::size_t axis) const {
    return grid.at(axis) - (axes.at(axis).periodic && !repeats_ends ? 0 : 1);
  }
};

/// Reads `fields`, [domain], [parameters], [define], [equations], [initial], [[boundary]],
/// [weights], [exact], [score], `reference.grid` and `reference.repeat_ends`, and leaves other keys
/// unread. Refuses derivatives that networks do not provide: pure above fourth order, mixed above
/// second.
Problem read_problem(const Settings& root);

/// Each field as an expression, then each score.
std::vector<Expression> fields_and_scores(const Problem& problem);

/// One float64 coordinate vector per axis.
std::vector<Tensor> grid_coordinates(const Problem& problem);

/// Every point of a tensor grid, the last axis varying fastest. Shapes: [n_a] each -> [prod n_a,
/// axes].
Tensor grid_points(const std::vector<Tensor>& coordinates);

}  // namespace residua
