#include "equation/axes_reader.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <numeric>

#include "core/unknown_names.hpp"
#include "equation/axes.hpp"
#include "equation/domain_reader.hpp"
#include "equation/parser.hpp"
#include "geometry/geometry.hpp"

namespace residua {
namespace {

constexpr int max_derivative_order = 4;
constexpr double max_grid_points = 1e8;
/// A positive range is logarithmic unless it says otherwise, if its ends differ by this factor.
constexpr double wide_ratio = 4;

Axis axis_of_mesh(const std::string& name, const Frame& frame) {
  const auto k = std::ranges::find(frame.names, name) - frame.names.begin();
  return {.name = name, .min = frame.lower.at(k), .max = frame.upper.at(k)};
}

double points_in(const std::vector<int64_t>& grid) {
  return std::accumulate(grid.begin(), grid.end(), 1.0, std::multiplies());
}

/// By the number of axes, so that the domain's grid stays below about a third of a million points.
std::vector<int64_t> usual_grid(const Problem& problem) {
  constexpr std::array<int64_t, max_axes> times = {1001, 101, 21, 11, 11, 7, 5, 5, 4, 3};
  constexpr std::array<int64_t, max_axes> places = {1001, 257, 65, 33, 11, 7, 5, 5, 4, 3};
  constexpr double most_with_ranges = 2.5e6;
  const std::size_t count = domain_axes(problem).size();
  // Without an exact solution, each value of a range costs a reference.
  int64_t values = problem.axes.size() == count + 1 ? 5 : 3;
  if (!problem.exact.empty() && count == 1 && problem.axes.size() <= 3) {
    values = problem.axes.size() == 2 ? 65 : 17;
  }
  std::vector<int64_t> grid;
  for (std::size_t level = count - 1; level < places.size(); ++level) {
    grid.assign(count, places[level]);
    if (problem.has_time()) grid.front() = times[level];
    grid.resize(problem.axes.size(), values);
    if (points_in(grid) <= most_with_ranges) break;
  }
  return grid;
}

}  // namespace

Axis read_interval(const Settings& table, const std::string& key, Scope& scope) {
  const Value& bounds = *table.raw(key);
  if (!bounds.is<Value::Array>() || bounds.as<Value::Array>().size() != 2) {
    throw table.error(key, "found " + describe(bounds), "write two bounds: [0, \"2*pi\"]");
  }
  const double min = scope.constant(table, key, bounds.as<Value::Array>()[0]);
  const double max = scope.constant(table, key, bounds.as<Value::Array>()[1]);
  if (min >= max || !std::isfinite(max - min)) {
    throw table.error(key, std::format("from {} to {} is no interval", min, max),
                      "write the lower bound first, then a larger one");
  }
  return {.name = key, .min = min, .max = max};
}

std::vector<std::string> read_axis_names(const Settings& root) {
  const Settings domain = root.table("domain");
  std::vector<std::string> letters = {"t", "x", "y", "r", "z"};
  std::vector<std::string> others = domain.keys();
  std::erase_if(others, [&](const std::string& key) {
    return key.size() != 1 || !is_name(key) || std::ranges::count(letters, key) > 0;
  });
  std::ranges::sort(others);
  letters.insert(letters.end(), others.begin(), others.end());
  std::vector<std::string> names;
  for (const std::string& name : letters) {
    if (domain.raw(name)) names.push_back(name);
  }
  for (const char* key : {"periodic", "shape", "mesh", "sha256", "contents"}) domain.raw(key);
  domain.refuse_unread();
  if (names.empty() || names.back() == "t") {
    std::ranges::copy(mesh_axis_names(domain), std::back_inserter(names));
  }
  if (names.empty()) {
    throw root.error("domain", "the problem has no axes",
                     "write [domain] with a letter for each axis, as in x = [-1, 1]");
  }
  if (std::ssize(names) > max_axes) {
    throw root.error("domain", std::format("it has {} axes", names.size()),
                     std::format("use at most {}", max_axes));
  }
  return names;
}

std::vector<Axis> declared_ranges(const Settings& parameters, std::size_t domain_axes) {
  std::vector<Axis> ranges;
  for (const std::string& name : parameters.keys()) {
    if (!parameters.raw(name)->is<Value::Table>() || !parameters.table(name).has("range")) continue;
    ranges.push_back({.name = name, .is_parameter = true});
    if (std::cmp_greater(domain_axes + ranges.size(), max_axes)) {
      throw parameters.error(name, std::format("there are more than {} axes and ranges", max_axes),
                             "give some of the parameters a value");
    }
  }
  std::ranges::sort(ranges, {}, &Axis::name);
  return ranges;
}

Axis read_range(const Settings& parameters, const std::string& name, Scope& scope) {
  const Settings table = parameters.table(name);
  if (table.has("guess")) {
    throw table.error("guess", "a parameter with a range is an input, and cannot be learned",
                      "keep `range` for a family of problems, or `guess` with `min` and `max`");
  }
  for (const char* key : {"range", "scale"}) table.raw(key);
  table.refuse_unread();
  Axis axis = read_interval(table, "range", scope);
  axis.name = name;
  axis.is_parameter = true;
  const bool is_positive = axis.min > 0 && std::isfinite(axis.max / axis.min);
  axis.logarithmic = table.has("scale") ? table.choice("scale", "log", {"linear", "log"}) == "log"
                                        : is_positive && axis.max >= wide_ratio * axis.min;
  if (axis.logarithmic && !is_positive) {
    throw table.error("scale", "a logarithmic range must be positive",
                      "raise the lower bound, or remove `scale`");
  }
  return axis;
}

std::vector<Axis> read_axes(const Settings& domain, const std::vector<std::string>& names,
                            Scope& scope) {
  const std::vector<std::string> periodic = domain.texts("periodic", {});
  for (const std::string& name : periodic) {
    if (std::ranges::count(names, name) == 0) {
      throw domain.error("periodic", "`" + name + "` is not an axis", suggest(name, names));
    }
  }
  std::vector<Axis> axes;
  for (const std::string& name : names) {
    axes.push_back(domain.has(name) ? read_interval(domain, name, scope)
                                    : axis_of_mesh(name, scope.geometry()->frame()));
    axes.back().periodic = std::ranges::count(periodic, name) > 0;
  }
  axes.insert(axes.end(), scope.ranges().begin(), scope.ranges().end());
  return axes;
}

Expression within_orders(Expression expression, const Settings& table, const std::string& key,
                         const Scope& scope) {
  for (const Derivative& derivative : expression.derivatives()) {
    if (total_order(derivative.orders) <= max_derivative_order) continue;
    throw table.error(key,
                      std::format("it needs {}, but derivatives stop at order {}",
                                  scope.name_of(derivative), max_derivative_order),
                      "add a field for a lower derivative, with an equation that defines it");
  }
  return expression;
}

std::vector<int64_t> read_grid(const Settings& reference, const Problem& problem) {
  const std::size_t count = problem.axes.size();
  const std::vector<int64_t> usual = usual_grid(problem);
  std::vector<int64_t> grid = reference.integers("grid", usual, {.min = 2});
  if (grid.size() < count && grid.size() == domain_axes(problem).size()) {
    grid.insert(grid.end(), usual.begin() + std::ssize(grid), usual.end());
    reference.record("grid", Value::array_of(grid));
  }
  if (grid.size() != count) {
    throw reference.error("grid", std::format("it has {} counts for {} axes", grid.size(), count),
                          "give the points along each of " + join(names_of(problem.axes)));
  }
  if (const double points = points_in(grid); points > max_grid_points) {
    throw reference.error("grid", std::format("it has {:.3g} points", points),
                          std::format("use at most {:g}", max_grid_points));
  }
  return grid;
}

}  // namespace residua
