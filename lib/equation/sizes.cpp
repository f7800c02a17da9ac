#include "equation/sizes.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <numbers>
#include <optional>

#include "equation/place.hpp"
#include "equation/probe.hpp"
#include "equation/trained_form.hpp"

namespace residua {
namespace {

/// Estimates are rough, and training copes with this much.
constexpr double tolerated_factor = 50;
/// But a network is slow to grow its outputs.
constexpr double tolerated_output = 5;
/// Beyond these, the squares of float64 overflow.
constexpr Range possible_sizes{.min = 1e-100, .max = 1e100};

/// By axis, what a derivative along it multiplies a field's size by.
using Wavenumbers = std::vector<double>;
/// By field, where it is known.
using FieldSizes = std::map<int, double>;

double size_of(const FieldSizes& sizes, int field) {
  return sizes.contains(field) ? sizes.at(field) : 1;
}

std::vector<int> fields_in(const Family& family) {
  std::vector<int> fields;
  for (const Derivative& derivative : family.residual.derivatives()) {
    if (fields.empty() || fields.back() != derivative.field) fields.push_back(derivative.field);
  }
  return fields;
}

/// Dimensional analysis of one problem. The size of a transformed field is that of its departure
/// from what the transform gives at an output of zero.
class Estimator {
 public:
  explicit Estimator(const Problem& problem) : problem_(problem) {}

  /// Those that are `given` stand.
  FieldSizes field_sizes(const FieldSizes& given) const {
    FieldSizes known = given;
    const bool is_all_linear = std::ranges::all_of(problem_.families, is_linear, &Family::residual);
    for (int field = 0; field < std::ssize(problem_.fields); ++field) {
      if (known.contains(field)) continue;
      // In a nonlinear problem a small disturbance can grow to any size.
      if (const double size = forced_size(field); size > 0) {
        known[field] = is_all_linear ? size : std::max(size, 1.0);
      }
    }
    for (std::size_t round = 0; round < problem_.fields.size(); ++round) {
      for (int field = 0; field < std::ssize(problem_.fields); ++field) {
        const std::optional<double> size = balancing_size(field, known);
        if (!size || given.contains(field)) continue;
        // A field that starts small may be driven by the others.
        known[field] = known.contains(field) ? std::max(known[field], std::min(*size, 1.0)) : *size;
      }
    }
    return known;
  }

  /// The largest term of a residual, if each field changes by its size across the domain.
  double residual_size(const Family& family, const FieldSizes& sizes) const {
    double largest = 0;
    for (const int field : fields_in(family)) {
      largest =
          std::max(largest, size_of(sizes, field) * response(family, field, across(1), sizes));
    }
    return largest;
  }

  /// How much a field changes with the network's output.
  double gain(int field) const {
    if (!problem_.transforms.contains(field)) return 1;
    return typical(at_rest(problem_.transforms.at(field).partial({.field = field}), inside_));
  }

 private:
  Wavenumbers across(double radians) const {
    Wavenumbers k;
    k.reserve(problem_.axes.size());
    for (const Axis& axis : problem_.axes) k.push_back(radians / (axis.max - axis.min));
    return k;
  }

  Tensor at_rest(const Expression& in_outputs, const Tensor& points) const {
    return values_at(in_outputs, problem_.parameters, points);
  }

  /// The largest coefficient of a field in a residual, for a wave of this kind.
  double response(const Family& family, int field, const Wavenumbers& k,
                  const FieldSizes& sizes) const {
    const FieldValues state = [&](const Derivative& d, const Tensor& points) {
      return at::linspace(0.1, 1, points.size(0), at::kDouble) *
             (size_of(sizes, d.field) * raised(k, d.orders));
    };
    const Tensor points = probe_points(family, problem_);
    double largest = 0;
    for (const Derivative& d : family.residual.derivatives()) {
      if (d.field != field) continue;
      const Tensor slope =
          values_at(family.residual.partial(d), problem_.parameters, points, state);
      largest = std::max(largest, typical(slope) * raised(k, d.orders));
    }
    return largest;
  }

  /// What one linear residual in one field makes that field: its forcing over its response.
  double forced_by(const Family& family, int field) const {
    const Expression forcing = through_transforms(family.residual, problem_);
    const Tensor points =
        family.role == Role::data ? family.observed_at : probe_points(family, problem_);
    Tensor f = at_rest(forcing, points).nan_to_num(0, 0, 0);
    if (family.role == Role::data) f = f - family.observed;
    Wavenumbers k = across(std::numbers::pi);
    const double slowest = response(family, field, k, {});
    if (slowest == 0 || root_mean_square(f) == 0) return 0;
    if (family.role != Role::equation) {
      const auto most = f.abs().max().item<double>();
      const bool is_rounding = most < 1e-9 * typical(at_rest(forcing, inside_));  // As sin(pi).
      return is_rounding ? 0 : most / slowest;
    }

    // A source's mean drives the slowest wave, and the rest drives waves as short as its own.
    for (int axis = 0; axis < std::ssize(k); ++axis) {
      const double step = 1e-6 / k[axis];
      const Tensor moved = points.clone();
      moved.select(1, axis).add_(step);
      const double slope = root_mean_square(at_rest(forcing, moved) - f) / step;
      k[axis] = std::max(k[axis], slope / root_mean_square(f));
    }
    return std::max(std::abs(f.mean().item<double>()) / slowest,
                    root_mean_square(f) / response(family, field, k, {}));
  }

  /// The largest size that a residual in this field alone gives it, or 0.
  double forced_size(int field) const {
    double largest = 0;
    for (const Family& family : problem_.families) {
      if (fields_in(family) == std::vector{field} && is_linear(family.residual)) {
        largest = std::max(largest, forced_by(family, field));
      }
    }
    if (!problem_.transforms.contains(field)) return largest;
    // A condition that the transform meets leaves only rounding.
    const double offset = typical(at_rest(problem_.transforms.at(field), inside_));
    return largest > 1e-9 * offset ? largest : offset;
  }

  /// The size at which a field would match the other terms of an equation: the least
  /// over the equations whose other fields are known.
  std::optional<double> balancing_size(int field, const FieldSizes& known) const {
    const Wavenumbers slowest = across(std::numbers::pi);
    std::optional<double> least;
    for (const Family& family : problem_.families) {
      std::vector<int> others = fields_in(family);
      if (family.role != Role::equation || std::erase(others, field) == 0) continue;
      if (!std::ranges::all_of(others, [&](int other) { return known.contains(other); })) continue;
      double rest = 0;
      for (const int other : others) {
        rest = std::max(rest, known.at(other) * response(family, other, slowest, known));
      }
      const double size = rest / response(family, field, slowest, known);
      if (std::isnormal(size)) least = std::min(size, least.value_or(size));
    }
    return least;
  }

  const Problem& problem_;
  Tensor inside_ = probe_points(problem_);
};

/// To two digits, so that a run's identity does not hang on rounding, or 1 if that will do.
double settled(double estimate, double most) {
  const bool is_possible = estimate >= possible_sizes.min && estimate <= possible_sizes.max;
  if (!is_possible || (estimate >= 1 / tolerated_factor && estimate <= most)) return 1;
  return std::stod(std::format("{:.1e}", estimate));
}

double read_size(const Settings& table, const std::string& name, double estimate,
                 double most = tolerated_factor) {
  return table.number(name, settled(estimate, most), possible_sizes);
}

}  // namespace

void read_sizes(Problem& problem, const Settings& root, bool estimates) {
  const Settings table = root.table("sizes");
  const Settings outputs = table.table("outputs");
  const Settings residuals = table.table("residuals");
  std::optional<Estimator> estimator;
  if (table.flag("auto", estimates)) estimator.emplace(problem);
  table.leave_out("auto");

  FieldSizes sizes;
  const int fields = static_cast<int>(problem.fields.size());
  for (int field = 0; field < fields && estimator; ++field) {
    const std::string& name = problem.fields[field];
    // The output of a transform such as exp(net) is no multiple of the field.
    const bool is_curved =
        problem.transforms.contains(field) && !is_linear(problem.transforms.at(field));
    if (outputs.has(name) || is_curved) {
      sizes[field] = outputs.number(name, 1, possible_sizes) * estimator->gain(field);
    }
  }
  if (estimator) sizes = estimator->field_sizes(sizes);
  for (int field = 0; field < fields; ++field) {
    const double gain = estimator ? estimator->gain(field) : 1;
    const double size =
        read_size(outputs, problem.fields[field], size_of(sizes, field) / gain, tolerated_output);
    if (size != 1) problem.output_sizes[field] = size;
    sizes[field] = size * gain;
  }
  for (Family& family : problem.families) {
    family.size =
        read_size(residuals, family.name, estimator ? estimator->residual_size(family, sizes) : 1);
  }
}

}  // namespace residua
