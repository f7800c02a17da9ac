#include "equation/bounds.hpp"

#include <boost/numeric/interval.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <unordered_map>

#include "equation/call.hpp"
#include "equation/interfaces.hpp"

namespace residua {
namespace {

namespace intervals = boost::numeric::interval_lib;
using PlainInterval = boost::numeric::interval<
    double,
    intervals::policies<intervals::save_state_nothing<intervals::rounded_transc_exact<double>>,
                        intervals::checking_base<double>>>;

constexpr double far_bound = BoundsProgram::unbounded;
const PlainInterval any_number(-far_bound, far_bound);

PlainInterval as_interval(const Bounds& x) { return {x.lower, x.upper}; }

Bounds as_bounds(const PlainInterval& x) {
  if (empty(x)) return {-far_bound, far_bound};
  return {std::clamp(x.lower(), -far_bound, far_bound),
          std::clamp(x.upper(), -far_bound, far_bound)};
}

/// Of a function that only rises, or only falls.
PlainInterval at_ends(const auto& f, const PlainInterval& x) {
  return PlainInterval::hull(f(x.lower()), f(x.upper()));
}

PlainInterval not_negative(const PlainInterval& x) { return max(x, 0.0); }

PlainInterval bound_power(const PlainInterval& x, const PlainInterval& p) {
  const double n = p.lower();
  if (!singleton(p)) return exp(p * log(max(x, 1 / far_bound)));
  const double parity = std::abs(std::fmod(n, 2));
  if (n < 0 && parity == 1 && zero_in(x)) return any_number;
  const PlainInterval base = parity == 0 ? abs(x) : parity == 1 ? x : not_negative(x);
  return at_ends([n](double y) { return std::pow(y, n); }, base);
}

PlainInterval bound_call(sym::TypeID function, const PlainInterval& x) {
  // Beyond this, reducing an angle loses it.
  const bool is_angle = norm(x) < 1e12;
  switch (function) {
    case sym::SYMENGINE_SIN:
      if (singleton(x)) return std::sin(x.lower());
      return is_angle ? sin(x) : PlainInterval(-1, 1);
    case sym::SYMENGINE_COS:
      if (singleton(x)) return std::cos(x.lower());
      return is_angle ? cos(x) : PlainInterval(-1, 1);
    case sym::SYMENGINE_TAN:
      if (singleton(x)) return std::tan(x.lower());
      return is_angle ? tan(x) : any_number;
    case sym::SYMENGINE_LOG:
      return log(max(x, 1 / far_bound));
    case sym::SYMENGINE_SINH:
      return sinh(x);
    case sym::SYMENGINE_COSH:
      return cosh(x);
    case sym::SYMENGINE_TANH:
      return tanh(x);
    case sym::SYMENGINE_ATAN:
      return atan(x);
    case sym::SYMENGINE_ERF:
      return at_ends([](double y) { return std::erf(y); }, x);
    default:
      return any_number;
  }
}

PlainInterval bound_angle(const PlainInterval& y, const PlainInterval& x) {
  const bool crosses_cut = x.lower() <= 0 && y.lower() < 0 && y.upper() >= 0;
  if (crosses_cut) return {-std::numbers::pi, std::numbers::pi};
  const auto along_y = [&](double b) {
    return at_ends([b](double a) { return std::atan2(a + 0.0, b + 0.0); }, y);
  };
  return hull(along_y(x.lower()), along_y(x.upper()));
}

PlainInterval bound_call(Callee::Kind kind, const PlainInterval& a, const PlainInterval& b) {
  if (kind == Callee::Kind::atan2) return bound_angle(a, b);
  const PlainInterval whole =
      zero_in(b) ? any_number : at_ends([](double y) { return std::floor(y); }, a / b);
  if (kind == Callee::Kind::quotient) return whole;
  return singleton(whole) ? a - b * whole : hull(b, 0.0);
}

/// Turns trees into steps, each distinct subtree once.
class BoundsWriter {
 public:
  BoundsWriter(const Parameters& parameters, std::vector<BoundsProgram::Step>& steps)
      : parameters_(parameters), steps_(steps) {}

  std::size_t compile(const Symbolic& tree) {
    if (const auto found = compiled_.find(tree); found != compiled_.end()) return found->second;
    BoundsProgram::Step step = step_for(*tree);
    steps_.push_back(std::move(step));
    return compiled_[tree] = steps_.size() - 1;
  }

 private:
  using Values = std::vector<Bounds>;

  static BoundsProgram::Step on_registers(const auto& operation) {
    return [operation](const CoordinateBox&, const Values& r) { return as_bounds(operation(r)); };
  }

  static BoundsProgram::Step fixed(const PlainInterval& x) {
    return on_registers([x](const Values&) { return x; });
  }

  BoundsProgram::Step step_for(const sym::Basic& tree) {
    if (sym::is_a_Number(tree) || sym::is_a<sym::Constant>(tree)) {
      return fixed(sym::eval_double(tree));
    }
    if (sym::is_a<sym::Symbol>(tree)) return symbol(meaning_of(tree));
    if (sym::is_a<sym::Piecewise>(tree)) {
      return branch(sym::down_cast<const sym::Piecewise&>(tree).get_vec());
    }
    if (const Call* call = as_call(tree)) return called(call->callee(), call->get_vec());
    sym::vec_basic parts = tree.get_args();
    if (sym::is_a<sym::Pow>(tree)) {
      const std::size_t p = compile(parts[1]);
      if (sym::eq(*parts[0], *sym::E)) {
        return on_registers([p](const Values& r) { return exp(as_interval(r[p])); });
      }
      return on_registers([x = compile(parts[0]), p](const Values& r) {
        return bound_power(as_interval(r[x]), as_interval(r[p]));
      });
    }
    const bool is_sum = sym::is_a<sym::Add>(tree);
    if (!is_sum && !sym::is_a<sym::Mul>(tree)) {
      return on_registers([f = tree.get_type_code(), x = compile(parts.at(0))](const Values& r) {
        return bound_call(f, as_interval(r[x]));
      });
    }
    std::ranges::sort(parts, sym::RCPBasicKeyLess());  // The order decides how they round.
    std::vector<std::size_t> slots;
    slots.reserve(parts.size());
    for (const Symbolic& part : parts) slots.push_back(compile(part));
    return on_registers([slots, is_sum](const Values& r) {
      PlainInterval total = is_sum ? 0.0 : 1.0;
      for (const std::size_t slot : slots) {
        total = is_sum ? total + as_interval(r[slot]) : total * as_interval(r[slot]);
      }
      return total;
    });
  }

  BoundsProgram::Step symbol(const Meaning& meaning) const {
    if (const auto* name = std::get_if<std::string>(&meaning)) return fixed(parameters_.at(*name));
    const int* axis = std::get_if<int>(&meaning);
    if (!axis) return fixed(any_number);
    return [a = *axis](const CoordinateBox& box, const Values&) { return box.at(a); };
  }

  BoundsProgram::Step called(const Callee& callee, const sym::vec_basic& arguments) {
    std::vector<std::size_t> slots(arguments.size());
    std::ranges::transform(arguments, slots.begin(), [&](const auto& x) { return compile(x); });
    if (!callee.function) {
      return on_registers([kind = callee.kind, slots](const Values& r) {
        return bound_call(kind, as_interval(r[slots[0]]), as_interval(r[slots[1]]));
      });
    }
    return on_registers([callee, slots, axes = callee.function->axes()](const Values& r) {
      std::array<double, max_axes> lower{};
      std::array<double, max_axes> upper{};
      for (std::size_t k = 0; k < slots.size(); ++k) {
        lower.at(axes[k]) = r[slots[k]].lower;
        upper.at(axes[k]) = r[slots[k]].upper;
      }
      const auto [least, most] = callee.function->bounds(lower, upper, callee.orders);
      return least <= most ? PlainInterval(least, most) : any_number;
    });
  }

  /// The pieces are {p, a < b} and {q, true}.
  BoundsProgram::Step branch(const sym::PiecewiseVec& pieces) {
    const std::size_t a = compile(pieces[0].second->get_args()[0]);
    const std::size_t b = compile(pieces[0].second->get_args()[1]);
    const std::size_t p = compile(pieces[0].first);
    const std::size_t q = compile(pieces[1].first);
    // The hull of both pieces would let abs be negative, and exp(-abs(x)/w) unbounded.
    const bool is_abs = sym::eq(*pieces[0].second->get_args()[1], *sym::zero) && q == a &&
                        linear_terms({{sym::add(pieces[0].first, pieces[1].first)}, 1}).empty();
    return on_registers([a, b, p, q, is_abs](const Values& r) {
      if (is_abs) return abs(as_interval(r[a]));
      if (p == a && q == b) return min(as_interval(r[a]), as_interval(r[b]));
      if (p == b && q == a) return max(as_interval(r[a]), as_interval(r[b]));
      if (r[a].upper < r[b].lower) return as_interval(r[p]);
      if (r[a].lower >= r[b].upper) return as_interval(r[q]);
      return hull(as_interval(r[p]), as_interval(r[q]));
    });
  }

  const Parameters& parameters_;
  std::vector<BoundsProgram::Step>& steps_;
  std::unordered_map<Symbolic, std::size_t, sym::RCPBasicHash, sym::RCPBasicKeyEq> compiled_;
};

}  // namespace

CoordinateBox box_of(const std::vector<Axis>& axes) {
  CoordinateBox box;
  box.reserve(axes.size());
  for (const Axis& axis : axes) box.push_back({axis.min, axis.max});
  return box;
}

CoordinateBox face_of(CoordinateBox box, const Side& side) {
  if (side.part) return box;
  Bounds& across = box[side.axis];
  across.lower = across.upper = side.at_max ? across.upper : across.lower;
  return box;
}

CoordinateBox centre_of(CoordinateBox box) {
  for (Bounds& x : box) x = {x.middle(), x.middle()};
  return box;
}

CoordinateBox hull_of(CoordinateBox a, const CoordinateBox& b) {
  for (std::size_t k = 0; k < a.size(); ++k) {
    a[k] = {std::min(a[k].lower, b[k].lower), std::max(a[k].upper, b[k].upper)};
  }
  return a;
}

std::pair<CoordinateBox, CoordinateBox> halves_of(const CoordinateBox& box, int axis) {
  std::pair halves(box, box);
  halves.first[axis].upper = halves.second[axis].lower = box[axis].middle();
  return halves;
}

BoundsProgram::BoundsProgram(const std::vector<Expression>& outputs, const Parameters& parameters) {
  BoundsWriter writer(parameters, steps_);
  for (const Expression& output : outputs) outputs_.push_back(writer.compile(output.tree().root));
}

std::vector<Bounds> BoundsProgram::operator()(const CoordinateBox& box) const {
  std::vector<Bounds> registers;
  registers.reserve(steps_.size());
  for (const Step& step : steps_) registers.push_back(step(box, registers));
  std::vector<Bounds> results;
  results.reserve(outputs_.size());
  for (const std::size_t slot : outputs_) results.push_back(registers[slot]);
  return results;
}

std::pair<Tensor, Tensor> bounds_over(const Expression& expression, const Parameters& parameters,
                                      const Tensor& lower, const Tensor& upper) {
  require_shape(lower, {any_extent, any_extent}, "lower");
  require_shape(upper, lower.sizes(), "upper");
  const BoundsProgram program({expression}, parameters);
  const Tensor results = at::empty({2, lower.size(0)}, at::kDouble);
  const auto from = lower.accessor<double, 2>();
  const auto to = upper.accessor<double, 2>();
  auto ends = results.accessor<double, 2>();
  CoordinateBox box(lower.size(1));
  for (int64_t i = 0; i < lower.size(0); ++i) {
    for (int64_t a = 0; a < lower.size(1); ++a) box[a] = {from[i][a], to[i][a]};
    const Bounds found = program(box)[0];
    ends[0][i] = found.lower;
    ends[1][i] = found.upper;
  }
  return {results[0], results[1]};
}

std::vector<CoordinateBox> cells_around_zeros(const Expression& level, const Parameters& parameters,
                                              const CoordinateBox& box, std::size_t enough) {
  constexpr std::size_t halvings = 40;
  const BoundsProgram program({level}, parameters);
  const auto has_no_zero = [&](const CoordinateBox& cell) {
    const Bounds values = program(cell)[0];
    return values.lower > 0 || values.upper < 0;
  };
  std::vector<int> axes = axes_named(level);
  std::erase_if(axes, [&](int axis) { return box[axis].width() == 0; });
  std::vector<CoordinateBox> cells{box};
  std::erase_if(cells, has_no_zero);
  for (std::size_t k = 0; k < halvings * axes.size() && cells.size() <= enough; ++k) {
    std::vector<CoordinateBox> finer;
    for (const CoordinateBox& cell : cells) {
      auto [first, second] = halves_of(cell, axes[k % axes.size()]);
      finer.push_back(std::move(first));
      finer.push_back(std::move(second));
    }
    std::erase_if(finer, has_no_zero);
    cells = std::move(finer);
  }
  return cells;
}

std::vector<double> crossings_of(const Expression& level, const Parameters& parameters,
                                 const CoordinateBox& box) {
  const int axis = axes_named(level).at(0);
  const BoundsProgram program({level}, parameters);
  const auto value_at = [&](double x) {
    CoordinateBox point = box;
    point[axis] = {x, x};
    return program(point)[0].lower;
  };
  const double margin = 1e-11 * box[axis].width();
  std::vector<double> found;
  for (const CoordinateBox& cell : cells_around_zeros(level, parameters, box, 4096)) {
    // Rounding may move a zero just beyond its cell.
    Bounds around{std::max(cell[axis].lower - margin, box[axis].lower + margin),
                  std::min(cell[axis].upper + margin, box[axis].upper - margin)};
    const bool starts_negative = value_at(around.lower) < 0;
    if (around.width() <= 0 || starts_negative == (value_at(around.upper) < 0)) continue;
    while (around.lower < around.middle() && around.middle() < around.upper) {
      const double x = around.middle();
      ((value_at(x) < 0) == starts_negative ? around.lower : around.upper) = x;
    }
    const double x = starts_negative ? around.upper : around.lower;
    if (found.empty() || x > found.back() + margin) found.push_back(x);
  }
  return found;
}

}  // namespace residua
