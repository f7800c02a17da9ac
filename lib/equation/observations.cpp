#include "equation/observations.hpp"

#include <algorithm>
#include <format>
#include <regex>

#include "equation/printer.hpp"
#include "geometry/geometry.hpp"

namespace residua {
namespace {

void require_inside(const Settings& entry, const Tensor& points, const Problem& problem) {
  for (int64_t a = 0; a < std::ssize(problem.axes); ++a) {
    const Axis& axis = problem.axes[a];
    const double rounding = observation_rounding * (axis.max - axis.min);
    const Tensor x = points.select(1, a);
    const Tensor outside = ((x < axis.min - rounding) | (x > axis.max + rounding)).nonzero();
    if (axis.periodic || outside.numel() == 0) continue;
    throw entry.error(
        "file",
        std::format("{} has observations outside {} from {:g} to {:g}: {} of {}, the first at {}",
                    entry.text("file", ""), axis.name, axis.min, axis.max, outside.numel(),
                    points.size(0), written_point(points[outside[0].item<int64_t>()], problem)),
        "check the file's units, and remove those rows or widen [domain]");
  }
  if (!problem.geometry) return;
  // A place on a curved side is given to a few digits only.
  const Geometry& geometry = *problem.geometry;
  const Tensor own = geometry.coordinates_of(points);
  const Tensor outside =
      (~geometry.contains(own) & (geometry.distances(own) > 1e-3 * geometry.frame().extent()))
          .nonzero();
  if (outside.numel() == 0) return;
  throw entry.error(
      "file",
      std::format("{} has observations outside the domain's shape: {} of {}, the first at {}",
                  entry.text("file", ""), outside.numel(), points.size(0),
                  written_point(points[outside[0].item<int64_t>()], problem)),
      "remove those rows, or correct the shape");
}

/// As ux, U_X, u_{x}, u,x, u_z without such an axis, du/dx, d(u,x), u' or grad_u.
bool spells_derivative(const std::string& title, const std::string& field,
                       const std::string& letters) {
  const std::regex in_any_case(
      std::format(
          R"({0}[_, .]\{{?[{1}]+\}}?|(d|∂)[0-9^]*{0}[ /_]*(d|∂)[{1}].*|d\({0},.*|{0}'+|grad[ _(]?{0}.*)",
          field, letters),
      std::regex::icase);
  return std::regex_match(title, in_any_case) ||
         std::regex_match(title, std::regex(field + "[" + letters + "]+"));
}

/// As u_measured, u 2, u2 or comp1.u.
bool extends_name(const std::string& title, const std::string& name) {
  return std::regex_match(title, std::regex(std::format("{0}([ _.-].*|[0-9]+)|.*[ _.]{0}", name)));
}

/// The u_x of u_x_measured or probe.u_x, or nothing.
std::string derivative_within(const std::string& title, const std::string& field,
                              const std::string& letters) {
  const std::regex pattern(
      std::format("(?:.*[ _.])?({}_[{}]+)(?:[ _.-].*|[0-9]+)?", field, letters));
  std::smatch found;
  return std::regex_match(title, found, pattern) ? found.str(1) : "";
}

/// Those of the problem's axes, and the usual ones.
std::string axis_letters(const Scope& scope) {
  std::string letters = "txyz";
  for (char letter = 'A'; letter <= 'z'; ++letter) {
    const std::optional<Derivative> named = scope.derivative(scope.fields().front() + "_" + letter);
    if (named && total_order(named->orders) > 0) letters += letter;
  }
  return letters;
}

}  // namespace

std::string data_family_name(const std::string& entry, const std::string& column) {
  return entry + "_" + column;
}

std::vector<std::string> review_columns(const Settings& entry, const ObservedColumns& columns,
                                        Scope& scope) {
  std::vector<std::string> notes = columns.notes;
  if (columns.unused.empty()) return notes;
  const std::string file = entry.text("file", "");
  const int64_t axes = columns.rows.size(1) - std::ssize(columns.names);
  const std::string letters = axis_letters(scope);
  std::vector<std::string> observed;
  for (int64_t k = 0; k < std::ssize(columns.names); ++k) {
    if (columns.rows.select(1, axes + k).isfinite().any().item<bool>()) {
      observed.push_back(columns.names[k]);
    }
  }
  for (const std::string& head : columns.unused) {
    const std::string title = head.substr(0, std::min(head.find(" ("), head.find(" [")));
    if (scope.meaning(title)) continue;
    const auto is_extended = [&](const std::string& name) { return extends_name(title, name); };
    const auto refuse = [&](const std::string& likeness, const std::string& naming) {
      return entry.error(
          "file", std::format("{} has a column `{}`, which looks like {}", file, head, likeness),
          naming + " to use it; to leave it out, remove it or give it an unrelated name");
    };
    for (const std::string& field : scope.fields()) {
      const std::string within = derivative_within(title, field, letters);
      if (spells_derivative(title, field, letters) ||
          (!within.empty() && std::ranges::count(observed, within) == 0)) {
        throw refuse("a derivative of " + field,
                     std::format("name it `{}_` and the letters of the problem's axes", field));
      }
      if (is_extended(field) && std::ranges::none_of(observed, is_extended)) {
        throw refuse("the field " + field, "name it `" + field + "`");
      }
    }
  }
  notes.push_back(std::format("{} also has {}, which {} not used", file, join(columns.unused),
                              columns.unused.size() == 1 ? "is" : "are"));
  return notes;
}

std::vector<Family> data_families(const Settings& entry, const std::string& name,
                                  const ObservedColumns& columns, Scope& scope,
                                  const Problem& problem) {
  const int64_t axes = std::ssize(problem.axes);
  const Tensor& rows = columns.rows;
  require_shape(rows, {any_extent, axes + std::ssize(columns.names)}, "observations");
  std::vector<Family> families;
  for (int64_t k = 0; k < std::ssize(columns.names); ++k) {
    const Tensor is_observed = rows.select(1, axes + k).isfinite();
    const Tensor own = rows.index_select(0, is_observed.nonzero().flatten());
    if (own.size(0) == 0) continue;
    families.push_back({.name = data_family_name(name, columns.names[k]),
                        .role = Role::data,
                        .residual = scope.meaning(columns.names[k]).value(),
                        .observed_at = own.narrow(1, 0, axes).contiguous(),
                        .observed = own.select(1, axes + k).contiguous()});
    require_inside(entry, families.back().observed_at, problem);
  }
  if (families.empty()) {
    throw entry.error("file", entry.text("file", "") + " holds no value of any field",
                      "give it numbers in a column named one of " + join(problem.fields));
  }
  return families;
}

}  // namespace residua
