#include "equation/steps.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <numbers>
#include <set>

#include "equation/bounds.hpp"
#include "equation/call.hpp"
#include "equation/interfaces.hpp"
#include "equation/level_function.hpp"
#include "equation/printer.hpp"
#include "equation/probe.hpp"
#include "equation/tables/table.hpp"

namespace residua {
namespace {

constexpr double most_steps = 512;
/// The boxes of a table that become branches. Each kink in space costs the network an output, and
/// each in time a window; but a jump inside `diff` has no other way to be seen.
constexpr double most_kinked_cells = 16;
constexpr double most_kinked_times = 64;
constexpr double most_constant_cells = 1200;

Expression argument_of(const Call& call, std::size_t k) { return {{call.get_vec().at(k)}, 1}; }

Expression angle_of(const Expression& y, const Expression& x) {
  return {{call_of({Callee::Kind::atan2}, {y.tree().root, x.tree().root})}, y.size() + x.size()};
}

bool is_angle(const Call* call) { return call->callee().kind == Callee::Kind::atan2; }

bool is_step(const Call& call) {
  return call.callee().kind == Callee::Kind::quotient || call.callee().kind == Callee::Kind::mod;
}

/// Those of an expression and of its fluxes, which must outlive them.
std::vector<const Call*> calls_with_fluxes(const Expression& expression) {
  std::vector<const Call*> calls = calls_in(expression.tree().root);
  if (!expression.has_divergences()) return calls;
  for (const Divergence& term : expression.flux_form().divergences) {
    for (const Expression* part : {&term.factor, &term.flux}) {
      std::ranges::copy(calls_with_fluxes(*part), std::back_inserter(calls));
    }
  }
  return calls;
}

/// With `change` applied to an expression and to each part of its flux form.
Expression in_flux_form(const Expression& expression, const auto& change) {
  if (!expression.has_divergences()) return change(expression);
  FluxForm form = expression.flux_form();
  form.rest = change(form.rest);
  for (Divergence& term : form.divergences) {
    term.factor = change(term.factor);
    term.flux = in_flux_form(term.flux, change);
  }
  return change(expression.written_as({})).written_as(std::move(form));
}

/// Piece k, from `first` to `last`, where below(k + 1) holds and below(k) does not. `below` takes k
/// and both branches. A balanced tree keeps it shallow.
Expression staircase(int64_t first, int64_t last, const auto& below, const auto& piece) {
  if (first >= last) return piece(first);
  const int64_t middle = first + (last - first + 1) / 2;
  const Expression lower = staircase(first, middle - 1, below, piece);
  const Expression upper = staircase(middle, last, below, piece);
  return are_same(lower, upper) ? lower : below(middle, lower, upper);
}

/// atan2(y, x) < c ? p : q, by the signs of y and of the side of the ray at the angle c.
Expression where_angle_less(const Expression& y, const Expression& x, double c, const Expression& p,
                            const Expression& q) {
  constexpr double rounding = 1e-12;
  if (std::abs(c) > std::numbers::pi - rounding) return c > 0 ? p : q;
  if (std::abs(c) < rounding) return where_less(y, 0, p, q);
  const double cosine = std::abs(std::cos(c)) < rounding ? 0 : std::cos(c);
  const Expression by_ray = where_less(cosine * y, std::sin(c) * x, p, q);
  return c > 0 ? where_less(y, 0, p, by_ray) : where_less(y, 0, by_ray, q);
}

/// A table's boxes within a domain, each with its polynomial.
class TableBranches {
 public:
  TableBranches(const Table& table, Table::Cells cells, const std::vector<Axis>& axes)
      : table_(table), own_(table.axes()), cells_(std::move(cells)) {
    for (std::size_t k = 0; k < own_.size(); ++k) {
      const Axis& axis = axes[own_[k]];
      std::vector<double>& planes = cells_.planes[k];
      const double from = std::max(axis.min, planes.front());
      const double to = std::min(axis.max, planes.back());
      const double rounding = 1e-9 * (axis.max - axis.min);
      std::erase_if(planes, [&](double x) { return x < from + rounding || x > to - rounding; });
      planes.insert(planes.begin(), from);
      planes.push_back(std::max(to, from + rounding));
      count_ *= static_cast<double>(planes.size() - 1);
      is_in_time_ = is_in_time_ && (axis.name == "t" || planes.size() == 2);
    }
  }

  bool are_few() const {
    if (cells_.is_constant) return count_ <= most_constant_cells;
    return count_ <= (is_in_time_ ? most_kinked_times : most_kinked_cells);
  }

  Expression expression() const {
    std::vector<Tensor> nodes;
    for (const std::vector<double>& planes : cells_.planes) {
      const Tensor x = at::tensor(planes);
      nodes.push_back(cells_.is_constant ? (x.slice(0, 1) + x.slice(0, 0, -1)) / 2 : x);
    }
    std::vector<int64_t> shape(nodes.size());
    std::ranges::transform(nodes, shape.begin(), &Tensor::numel);
    std::vector<int64_t> cell;
    return branches(table_.values_on(grid_points(nodes).unbind(1), {}).view(shape), cell);
  }

 private:
  /// Over the axes after those whose cell has been chosen.
  Expression branches(const Tensor& values, std::vector<int64_t>& cell) const {
    const std::size_t k = cell.size();
    if (k == own_.size()) return polynomial(values, cell, 0);
    const auto below = [&](int64_t i, const Expression& p, const Expression& q) {
      return where_less(Expression::coordinate(own_[k]), cells_.planes[k][i], p, q);
    };
    return staircase(0, std::ssize(cells_.planes[k]) - 2, below, [&](int64_t i) {
      cell.push_back(i);
      Expression within = branches(values, cell);
      cell.pop_back();
      return within;
    });
  }

  Expression polynomial(const Tensor& values, const std::vector<int64_t>& cell,
                        std::size_t k) const {
    if (k == own_.size()) return values.item<double>();
    const int64_t i = cell[k];
    Expression start = polynomial(values[i], cell, k + 1);
    if (cells_.is_constant) return start;
    const std::vector<double>& x = cells_.planes[k];
    const Tensor slopes = (values[i + 1] - values[i]) / (x[i + 1] - x[i]);
    return start + polynomial(slopes, cell, k + 1) * (Expression::coordinate(own_[k]) - x[i]);
  }

  const Table& table_;
  std::vector<int> own_;
  Table::Cells cells_;
  double count_ = 1;
  bool is_in_time_ = true;
};

class BranchWriter {
 public:
  explicit BranchWriter(const Problem& problem) : problem_(problem) {}

  /// What cannot be written in branches stays as it is.
  Expression with_steps(const Expression& expression) {
    for (const Call* call : calls_with_fluxes(expression)) {
      const Symbolic tree = call->rcp_from_this();
      if (!tried_.insert(tree).second) continue;
      if (const auto found = is_step(*call) ? steps_of(*call) : boxes_of(call->callee())) {
        written_.emplace(tree, *found);
      }
    }
    if (written_.empty()) return expression;
    return in_flux_form(expression,
                        [&](const Expression& part) { return replaced(part, written_); });
  }

  /// With a test on an angle as tests on planes, and with a cut as a branch if anything jumps
  /// there.
  Expression with_cuts(Expression equation) const {
    if (std::ranges::none_of(calls_with_fluxes(equation), is_angle)) return equation;
    equation = in_flux_form(equation, [&](const Expression& part) {
      return replaced(part, {}, std::bind_front(&BranchWriter::where_by_planes, this));
    });
    Replacements halves;
    for (const Call* call : calls_with_fluxes(equation)) {
      if (!is_angle(call) || !jumps_at_cut(equation, *call)) continue;
      // Each half has its own cut a quarter turn away, so it continues smoothly over this one.
      const Expression y = argument_of(*call, 0);
      const Expression x = argument_of(*call, 1);
      constexpr double quarter = std::numbers::pi / 2;
      halves[call->rcp_from_this()] =
          where_less(y, 0, angle_of(x, 0 - y) - quarter, angle_of(0 - x, y) + quarter);
    }
    return in_flux_form(equation, [&](const Expression& part) { return replaced(part, halves); });
  }

 private:
  Bounds range_of(const Expression& expression) const {
    return BoundsProgram({expression}, problem_.parameters)(box_of(problem_.axes))[0];
  }

  std::optional<Expression> steps_of(const Call& call) const {
    const Expression a = replaced(argument_of(call, 0), written_);
    const Expression b = replaced(argument_of(call, 1), written_);
    const Expression ratio = a / b;
    if (!ratio.names_coordinates() || !ratio.derivatives().empty() ||
        learned_in(ratio, problem_.learned)) {
      return std::nullopt;
    }
    // Branches bound a floor tightly, and the call itself a mod.
    const Bounds branched = range_of(ratio);
    const Bounds called = range_of(argument_of(call, 0) / argument_of(call, 1));
    // Only what has branches can stay at its greatest value for more than an instant.
    const bool may_rest = !branch_conditions(ratio).empty() || !calls_in(ratio.tree().root).empty();
    const double first = std::floor(std::max(branched.lower, called.lower) + 1e-9);
    const double last =
        std::floor(std::min(branched.upper, called.upper) + (may_rest ? 1e-9 : -1e-9));
    if (last - first > most_steps || std::abs(first) > 1e15) return std::nullopt;
    const bool is_positive = range_of(b).lower > 0;
    const auto below = [&](double k, const Expression& p, const Expression& q) {
      return is_positive ? where_less(a, k * b, p, q) : where_less(ratio, k, p, q);
    };
    Expression whole = staircase(std::llround(first), std::llround(last), below,
                                 [](double k) { return Expression(k); });
    if (call.callee().kind == Callee::Kind::quotient) return whole;
    if (may_rest) return a - b * whole;
    return staircase(std::llround(first), std::llround(last), below,
                     [&](double k) { return a - k * b; });
  }

  std::optional<Expression> boxes_of(const Callee& callee) const {
    const auto* table = dynamic_cast<const Table*>(callee.function.get());
    std::optional<Table::Cells> cells = table ? table->cells() : std::nullopt;
    if (!cells) return std::nullopt;
    const TableBranches branches(*table, *std::move(cells), problem_.axes);
    if (!branches.are_few()) return std::nullopt;
    return branches.expression().along(callee.orders);
  }

  /// `where_less`, but by planes if a - b is a multiple of an angle, plus a constant.
  Expression where_by_planes(const Expression& a, const Expression& b, const Expression& p,
                             const Expression& q) const {
    const Expression difference = with_values(a - b, problem_.parameters);
    const Call* angle = nullptr;
    double slope = 0;
    double offset = 0;
    const auto terms = linear_terms(difference);
    for (const auto& [term, coefficient] : terms) {
      const Call* call = as_call(*term.tree().root);
      if (term.is_constant()) {
        offset += coefficient * constant_value(term, {});
      } else if (call && !angle && call->callee().kind == Callee::Kind::atan2) {
        angle = call;
        slope = coefficient;
      } else {
        return where_less(a, b, p, q);
      }
    }
    if (!angle || learned_in(a - b, problem_.learned)) return where_less(a, b, p, q);
    return where_angle_less(argument_of(*angle, 0), argument_of(*angle, 1), -offset / slope,
                            slope > 0 ? p : q, slope > 0 ? q : p);
  }

  bool jumps_at_cut(const Expression& equation, const Call& angle) const {
    const Expression y = argument_of(angle, 0);
    const Expression x = argument_of(angle, 1);
    if (!y.names_coordinates() || !y.derivatives().empty() || !x.derivatives().empty())
      return false;
    const LevelFunction level(with_values(y, problem_.parameters), problem_.axes.size());
    const Tensor lengths = lengths_of(problem_.axes);
    Tensor points = probe_points(problem_.axes);
    Tensor counts = level.project(points, lengths);
    const Tensor step = 1e-9 * level.normals(points, lengths);
    counts &= are_within(points - step, problem_.axes) & are_within(points + step, problem_.axes) &
              (values_at(x, problem_.parameters, points) < 0);
    if (!counts.any().item<bool>()) return false;
    return std::ranges::any_of(with_flux_parts(equation), [&](const Expression& part) {
      const auto on = [&](const Tensor& at) {
        return values_at(part, problem_.parameters, at, arbitrary_fields);
      };
      const auto gap = [&](double steps) {
        return (on(points + steps * step) - on(points - steps * step)).abs();
      };
      // Where nothing jumps, the gap grows with the distance.
      const Tensor near = gap(1);
      const double size = typical(on(probe_points(problem_.axes)));
      return (counts & (near > 1e-6 * size) & (gap(10) < 2 * near)).any().item<bool>();
    });
  }

  const Problem& problem_;
  sym::set_basic tried_;
  Replacements written_;
};

void refuse_hidden_jumps(const Family& family, const Problem& problem) {
  const auto refusal = [&](const std::string& cause, const std::string& remedy) {
    return InputError(
        {.place =
             std::format("`{}{}`", family.role == Role::equation ? "equations." : "", family.name),
         .cause = cause,
         .remedy = remedy});
  };
  for (const Call* call : calls_with_fluxes(family.residual)) {
    const Expression step({call->rcp_from_this()}, 1);
    if (!is_step(*call) || (step.is_constant() && !learned_in(step, problem.learned))) continue;
    if (step.derivatives().empty() && !learned_in(step, problem.learned)) {
      throw refusal(std::format("{} may have more than {} steps in the domain",
                                written(step, problem), most_steps),
                    "use fewer steps, or their mean");
    }
    throw refusal(written(step, problem) + " jumps at values of a field or of a learned parameter",
                  "write each step with tanh, or with `where`");
  }
  for (const Divergence& term : divergences_in(family.residual)) {
    for (const Call* call : calls_in(term.flux.tree().root)) {
      const auto* table = dynamic_cast<const Table*>(call->callee().function.get());
      if (!table || !table->jumps_along(term.axis, call->callee().orders)) continue;
      throw refusal(
          std::format("inside `diff`, {} jumps along {} between too many pieces of its table",
                      written(Expression({call->rcp_from_this()}, 1), problem),
                      problem.axes[term.axis].name),
          total_order(call->callee().orders) == 0
              ? std::format("use at most {} cells, or interpolation = \"linear\"",
                            most_constant_cells)
              : "differentiate the table less often, or write interpolation = \"cubic\"");
    }
  }
}

/// The product rule would lose the point loads that such a kink puts into an equation.
void refuse_rough_transform(int field, const Expression& transform, const Problem& problem) {
  std::set<Derivative> named;
  for (const Family& family : problem.families) {
    for (const Derivative& d : family.residual.derivatives()) {
      if (d.field == field) named.insert(d);
    }
  }
  for (const Call* call : calls_in(transform.tree().root)) {
    const auto* table = dynamic_cast<const Table*>(call->callee().function.get());
    if (!table) continue;
    for (const int axis : table->axes()) {
      MultiIndex orders = call->callee().orders;
      int most = 0;
      for (const Derivative& d : named) most = std::max(most, d.orders[axis]);
      for (int order = 0; order < most; ++order, ++orders[axis]) {
        if (!table->jumps_along(axis, orders)) continue;
        throw InputError(
            {.place = "`transform." + problem.fields[field] + "`",
             .cause = std::format(
                 "the table `{}` is not smooth enough for the derivatives of {} along {}",
                 table->name(), problem.fields[field], problem.axes[axis].name),
             .remedy = "write interpolation = \"cubic\", or impose it as a condition"});
      }
    }
  }
}

}  // namespace

Problem with_steps_as_branches(Problem problem) {
  BranchWriter writer(problem);
  for (const auto& [field, transform] : problem.transforms)
    refuse_rough_transform(field, transform, problem);
  for (Family& family : problem.families) {
    if (family.role == Role::data || calls_with_fluxes(family.residual).empty()) continue;
    family.residual = writer.with_steps(family.residual);
    if (family.role == Role::equation) family.residual = writer.with_cuts(family.residual);
    refuse_hidden_jumps(family, problem);
  }
  for (Expression& field : problem.exact) field = writer.with_steps(field);
  return problem;
}

std::vector<std::string> parameters_of_steps(const Problem& as_written) {
  std::set<std::string> names;
  for (const Family& family : as_written.families) {
    for (const Call* call : calls_with_fluxes(family.residual)) {
      const Expression step({call->rcp_from_this()}, 1);
      if (!is_step(*call) || step.is_constant()) continue;
      for (const std::string& name : step.parameters()) names.insert(name);
    }
    for (const Expression& part : with_flux_parts(family.residual)) {
      for (const Expression& condition : branch_conditions(part)) {
        if (std::ranges::none_of(calls_in(condition.tree().root), is_angle)) continue;
        for (const std::string& name : condition.parameters()) names.insert(name);
      }
    }
  }
  return {names.begin(), names.end()};
}

}  // namespace residua
