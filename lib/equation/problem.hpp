#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/settings.hpp"
#include "core/tensor.hpp"
#include "equation/expression.hpp"
#include "equation/learned.hpp"

namespace residua {

class Geometry;

struct Axis {
  std::string name{};
  double min = 0;
  double max = 1;
  bool periodic = false;
  /// Whether it is a parameter's range: an input of the network, with no sides or derivatives.
  bool is_parameter = false;
  /// Whether such a range is sampled, and enters the network, by its logarithm.
  bool logarithmic = false;
};

/// A part of the domain's boundary: what lies on one face of its box, or else a named part of its
/// geometry.
struct Side {
  int axis = 0;
  bool at_max = false;
  /// An index of `Geometry::boundary_names`. If it is set, the other two mean nothing.
  std::optional<int> part{};
  bool operator==(const Side&) const = default;
};

enum class Role { equation, initial, boundary, data };

/// One residual, to be driven to zero inside the domain, on some of its sides, or where a field
/// was observed.
struct Family {
  std::string name{};  ///< "pde", "initial_u", "initial_u_t", "walls".
  Role role = Role::equation;
  Expression residual{};      ///< For an initial family: u - (what was written).
  std::vector<Side> sides{};  ///< Empty for equations and data; {t_min} for an initial family.
  /// If set, it holds only on the part of its sides where this is negative.
  std::optional<Expression> where{};
  double weight = 1;
  /// Whether its loss is the sum of the sides' means, and not one mean over them all.
  bool sums_sides = false;
  /// What training divides the residual by.
  double size = 1;
  /// Of a data family, whose `residual` is what was observed: the points, and the values to
  /// subtract there. Shapes: [n, axes] and [n], float64 on the CPU.
  Tensor observed_at{};
  Tensor observed{};
};

/// A quantity on which the relative error is taken.
struct Score {
  std::string name{};
  Expression expression{};
};

struct Problem {
  std::vector<std::string> fields{};
  /// In the order t, x, y, r, z, other letters alphabetically, and then parameters' ranges.
  std::vector<Axis> axes{};
  /// The shape of the domain within the box of its axes in space, or null if it is that box.
  std::shared_ptr<const Geometry> geometry{};
  Parameters parameters{};  ///< With each learned one at its guess.
  /// Equations first, then initial, boundary and data families, each in the order written.
  std::vector<Family> families{};
  std::vector<Expression> exact{};  ///< One per field, or none.
  std::vector<Score> scores{};      ///< By default each field.
  std::vector<int64_t> grid{};      ///< Points per axis.
  /// Whether the grid holds the far end of a periodic axis, which repeats the near one. It holds
  /// both ends of any other axis.
  bool repeats_ends = true;
  std::vector<LearnedParameter> learned{};
  /// By field, where it is not simply the network's output: its expression in that output, which
  /// is written as the field itself.
  std::map<int, Expression> transforms{};
  /// By field, where it is not 1: what the network's output is multiplied by, before any transform.
  std::map<int, double> output_sizes{};
  /// What a user should know of how the files of [[data]] were read.
  std::vector<std::string> data_notes{};

  bool has_time() const { return axes.front().name == "t"; }
  /// The cells into which the grid cuts an axis.
  int64_t grid_cells(std::size_t axis) const {
    return grid.at(axis) - (axes.at(axis).periodic && !repeats_ends ? 0 : 1);
  }
};

/// Reads `fields`, [domain], [parameters], [define], [equations], [initial], [[boundary]],
/// [[data]], [weights], [transform], [exact], [score], `reference.grid` and
/// `reference.repeat_ends`, and leaves other keys unread. Refuses derivatives that networks do not
/// provide: those above fourth order. It opens no file, so [[data]] gives no family.
Problem read_problem(const Settings& root);

/// What the file of one [[data]] entry holds.
struct ObservedColumns {
  std::vector<std::string> names{};  ///< Of fields, derivatives and definitions.
  /// With NaN for what is unobserved. Shape: [n, axes + names], float64.
  Tensor rows{};
  std::vector<std::string> unused{};  ///< What heads its other columns.
  std::vector<std::string> notes{};
};

/// Whether a name stands for something that depends on a field.
using IsObservable = std::function<bool(const std::string& name)>;

using ObservationReader = std::function<ObservedColumns(
    const Settings& entry, const Problem& problem, const IsObservable& is_observable)>;

/// The same, with a family for each column that a [[data]] entry observes.
Problem read_problem(const Settings& root, const ObservationReader& read_observations);

/// Each field as an expression, then each score.
std::vector<Expression> fields_and_scores(const Problem& problem);

/// One float64 coordinate vector per axis.
std::vector<Tensor> grid_coordinates(const Problem& problem);

/// Every point of a tensor grid, the last axis varying fastest. Shapes: [n_a] each -> [prod n_a,
/// axes].
Tensor grid_points(const std::vector<Tensor>& coordinates);

/// Every place at every time, with time first. Shapes: [frames], [n, d] -> [frames n, 1 + d].
Tensor points_at_times(const Tensor& times, const Tensor& places);

}  // namespace residua
