#include "solvers/discretization/flux_jumps.hpp"

#include <algorithm>
#include <format>

#include "core/random.hpp"
#include "equation/interfaces.hpp"
#include "equation/lost_jumps.hpp"
#include "equation/program.hpp"
#include "solvers/discretization/probing.hpp"
#include "solvers/discretization/system.hpp"

namespace residua {
namespace {

/// One flux, as a function of the coordinates, the columns and the derivatives that it names, all
/// of which count as coordinates here.
class FluxProbe {
 public:
  FluxProbe(const Problem& problem, const Divergence& term, int64_t columns)
      : problem_(problem), axis_(term.axis), width_(std::ssize(problem.axes) + columns) {
    std::map<Derivative, Expression> as_coordinates;
    for (const Derivative& d : term.flux.derivatives()) {
      as_coordinates[d] = Expression::coordinate(static_cast<int>(width_++));
    }
    flux_ = term.flux.written_as({}).substituted(as_coordinates);
  }

  /// The level sets across which it jumps, where they cross the axis of the divergence.
  std::vector<Expression> jumps() const {
    std::vector<Expression> found = level_sets(flux_);
    std::erase_if(found, [&](const Expression& level) {
      const Tensor on = points_on(level);
      return !differ(value_at(on_sides(flux_, {level}, {1}), on),
                     value_at(on_sides(flux_, {level}, {-1}), on));
    });
    const Axis& axis = problem_.axes[axis_];
    if (axis.periodic && std::ranges::count(axes_named(flux_), axis_) > 0) {
      const auto at_end = [&](double share) {
        const Tensor moved = points();
        moved.select(1, axis_).fill_(std::lerp(axis.min, axis.max, share));
        return value_at(flux_, moved);
      };
      if (differ(at_end(1e-13), at_end(1 - 1e-13))) {
        found.push_back(Expression::coordinate(axis_) - axis.min);
      }
    }
    return found;
  }

  bool names_fields(const Expression& level) const {
    for (auto k = static_cast<int>(problem_.axes.size()); k < width_; ++k) {
      if (value_at(level.along(k), points()).ne(0).any().item<bool>()) return true;
    }
    return false;
  }

 private:
  Tensor points() const {
    const int64_t more = width_ - std::ssize(problem_.axes);
    return at::cat({points_inside(problem_), 0.5 + RandomStream(0).uniform({probe_count, more})},
                   1);
  }

  Tensor value_at(const Expression& expression, const Tensor& where) const {
    return Program({expression}, problem_.parameters)(where, {})[0];
  }

  bool differ(const Tensor& a, const Tensor& b) const {
    const Tensor usual = value_at(flux_, points()).nan_to_num(0, 0, 0).abs().mean();
    return ((a - b).abs() > 1e-7 * (a.abs() + b.abs() + usual)).any().item<bool>();
  }

  /// The zeros inside the domain that Newton's method reaches from the points.
  Tensor points_on(const Expression& level) const {
    std::vector<Expression> parts = {level};
    for (int k = 0; k < width_; ++k) parts.push_back(level.along(k));
    const Program program(parts, problem_.parameters);
    Tensor p = points();
    Tensor gradient;
    Tensor step;
    for (int iteration = 0; iteration < 60; ++iteration) {
      const Tensor values = at::stack(program(p, {}), 1);
      gradient = values.slice(1, 1);
      step = gradient * (values.slice(1, 0, 1) / gradient.square().sum(1, /*keepdim=*/true));
      p = p - step;
      if (!(step.abs() > 1e-14 * p.abs()).any().item<bool>()) break;
    }
    const Tensor kept = (step.abs() <= 1e-10 * p.abs().amax(1, /*keepdim=*/true) + 1e-100).all(1);
    if (!names_fields(level)) kept.logical_and_(gradient.select(1, axis_) != 0);
    for (int64_t a = 0; const Axis& axis : problem_.axes) {
      const Tensor share = (p.select(1, a++) - axis.min) / (axis.max - axis.min);
      kept.logical_and_((share - 0.5).abs() < 0.5 - 1e-11);
    }
    return p.index({kept});
  }

  const Problem& problem_;
  int axis_;
  int64_t width_;
  Expression flux_;
};

/// Whether its factor has a value where the flux jumps. One of zero stands for a divergence within
/// a function or a product, and a slope along the axis may jump there too.
bool is_plain_term(const Problem& problem, const Divergence& term) {
  if (term.factor.is_constant()) return constant_value(term.factor, problem.parameters) != 0;
  return std::ranges::none_of(term.factor.derivatives(),
                              [&](const Derivative& d) { return d.orders[term.axis] > 0; });
}

void require_continuous(const Problem& problem, const Family& family, const Expression& expression,
                        const IsTreated& is_treated, int64_t columns) {
  for (const Divergence& term : expression.flux_form().divergences) {
    if (family.role == Role::equation && columns == 0 && side_with_load(term, problem)) {
      throw NotCovered(std::format("`{}` has a point load on a side", family.name));
    }
    const FluxProbe probe(problem, term, columns);
    for (const Expression& level : probe.jumps()) {
      const bool moves = probe.names_fields(level);
      const bool is_plain = family.role == Role::equation && is_plain_term(problem, term);
      if (is_plain && !moves && is_treated && is_treated(level)) continue;
      throw NotCovered(std::format(
          "a flux of `{}` jumps along {}{}, and {}", family.name, problem.axes[term.axis].name,
          moves ? " at a value of a field" : "",
          is_plain ? "this scheme cannot keep it continuous there"
                   : "its derivative is no plain term of an equation, as diff(k*u_x, x) is"));
    }
    require_continuous(problem, family, term.flux, is_treated, columns);
  }
}

}  // namespace

void require_continuous_fluxes(const Problem& problem, const IsTreated& is_treated,
                               int64_t columns) {
  for (const Family& family : problem.families) {
    require_continuous(problem, family, family.residual, is_treated, columns);
  }
}

}  // namespace residua
