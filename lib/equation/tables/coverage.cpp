#include "equation/tables/coverage.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <map>
#include <set>

#include "equation/call.hpp"
#include "equation/interfaces.hpp"
#include "equation/place.hpp"
#include "equation/printer.hpp"
#include "equation/probe.hpp"
#include "equation/tables/table.hpp"
#include "geometry/geometry.hpp"

namespace residua {
namespace {

/// 1 where a table has data, and NaN elsewhere.
class WithinReach : public CoordinateFunction {
 public:
  explicit WithinReach(TableLabel label) : label_(std::move(label)) {}

  std::string name() const override { return label_.name; }
  std::string identity() const override { return "reach of " + label_.identity; }
  std::vector<int> axes() const override { return label_.axes; }

  Tensor values(const Tensor& points, const MultiIndex& /*orders*/) const override {
    const Tensor own = points.index_select(1, at::tensor(label_.axes));
    const Tensor beyond = at::constant_pad_nd(own, {0, 1}, 1).mm(label_.reach.t()).amax(1);
    return at::ones_like(beyond).masked_fill_(beyond > 0, NAN);
  }

  std::pair<double, double> bounds(std::span<const double> /*lower*/,
                                   std::span<const double> /*upper*/,
                                   const MultiIndex& /*orders*/) const override {
    return {1, 1};
  }

 private:
  TableLabel label_;
};

/// Points within a family's place, and along the edges of that. Shape: [any, axes].
Tensor points_for(const Family& family, const Problem& problem) {
  if (family.role == Role::data) return family.observed_at;
  std::vector<Tensor> parts{probe_points(problem, family.sides)};
  const Geometry* geometry = problem.geometry.get();
  const bool is_in_shape = geometry && !Place(problem, family.sides).is_on_parts();
  if (is_in_shape) {
    const Tensor edge = geometry->points_on({}, parts.front().size(0), RandomStream(0));
    const Tensor own = at::tensor(geometry->frame().axes).to(at::kLong);
    parts.push_back(parts.front().index_copy(1, own, geometry->moved_inside(edge)));
  }
  for (int a = 0; a < std::ssize(problem.axes); ++a) {
    if (geometry && std::ranges::count(geometry->frame().axes, a) > 0) continue;
    const Axis& axis = problem.axes[a];
    const Tensor x = parts.front().select(1, a);
    const Tensor is_free = (x > axis.min) & (x < axis.max);
    for (const double end : {axis.min, axis.max}) {
      // Just inside, since a branch may change on the edge itself.
      const double inside = std::lerp(end, (axis.min + axis.max) / 2, 1e-9);
      parts.push_back(parts.front().index({is_free}).slice(0, 0, 256));
      parts.back().select(1, a).fill_(inside);
    }
  }
  Tensor points = at::cat(parts);
  if (!family.where) return points;
  return points.index({values_at(*family.where, problem.parameters, points) < 0});
}

void require_covered(const Family& family, const Problem& problem, const Settings& tables) {
  for (const Expression& part : with_flux_parts(family.residual)) {
    std::map<std::string, Replacements> guards;
    std::map<std::string, std::string> descriptions;
    for (const Call* call : calls_in(part.tree().root)) {
      const auto* table = dynamic_cast<const Table*>(call->callee().function.get());
      if (!table) continue;
      const Symbolic tree = call->rcp_from_this();
      guards[table->name()][tree] =
          Expression({tree}, 1) *
          Expression::of(std::make_shared<const WithinReach>(table->label()));
      descriptions[table->name()] = table->label().description;
    }
    if (guards.empty()) continue;
    const Tensor points = points_for(family, problem);
    const auto is_nan = [&](const Expression& expression) {
      return values_at(expression, problem.parameters, points, arbitrary_fields).isnan();
    };
    for (const auto& [name, guard] : guards) {
      // A comparison with NaN is false, and would hide it.
      const auto passing_nan = [](const Expression& a, const Expression& b, const Expression& p,
                                  const Expression& q) {
        return where_less(a, b, p, where_less(a - 1e300, b + 1e300, q, a - b));
      };
      const Tensor lacking = (is_nan(replaced(part, guard, passing_nan)) & ~is_nan(part)).nonzero();
      if (lacking.numel() == 0) continue;
      throw tables.error(
          name,
          std::format("it does not cover the domain: it has {}, but `{}` needs it at {}",
                      descriptions.at(name), family.name,
                      written_point(points[lacking[-1].item<int64_t>()], problem)),
          "check the file's units, and extend the table or shrink [domain]; no value is "
          "extrapolated");
    }
  }
}

}  // namespace

std::vector<std::string> table_notes(const Problem& problem) {
  std::set<std::string> notes;
  for (const Family& family : problem.families) {
    for (const auto& function : functions_named(family.residual)) {
      if (const auto* table = dynamic_cast<const Table*>(function.get())) {
        notes.insert(
            std::format("the table `{}` has {}", table->name(), table->label().description));
      }
    }
  }
  return {notes.begin(), notes.end()};
}

void require_covering_tables(const Problem& problem, const Settings& tables) {
  if (tables.keys().empty()) return;
  for (const Family& family : problem.families) require_covered(family, problem, tables);
  for (const Expression& field : problem.exact) {
    require_covered({.name = "exact", .residual = field}, problem, tables);
  }
  for (const auto& [field, transform] : problem.transforms) {
    require_covered({.name = "transform", .residual = transform}, problem, tables);
  }
}

}  // namespace residua
