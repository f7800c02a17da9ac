#include "equation/problem.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "core/unknown_names.hpp"
#include "equation/axes_reader.hpp"
#include "equation/boundary_reader.hpp"
#include "equation/observations.hpp"
#include "equation/parser.hpp"
#include "equation/program.hpp"
#include "equation/scope.hpp"
#include "equation/steps.hpp"
#include "equation/tables/coverage.hpp"
#include "equation/trained_form.hpp"

namespace residua {
namespace {

bool contains(const auto& items, const auto& item) {
  return std::ranges::find(items, item) != items.end();
}

Expression read_on_fields(const Settings& table, const std::string& key, Scope& scope) {
  Expression expression = scope.expression(table, key);
  if (expression.derivatives().empty()) {
    throw table.error(key, "it depends on no field",
                      "write an expression in " + join(scope.fields()) +
                          "; a residual such as u - 1 stands for u = 1");
  }
  return within_orders(std::move(expression), table, key, scope);
}

/// Labels become the names of datasets and columns.
void require_label(const Settings& table, const std::string& key, std::string label) {
  std::ranges::replace(label, '-', '_');
  if (!is_name(label)) {
    throw table.error(key, "this cannot be a name",
                      "use plain letters, digits, _ and -, starting with a letter");
  }
}

void add_family(Problem& problem, Family family, const Settings& table, const std::string& key) {
  require_label(table, key, family.name);
  refuse_normals(family.residual, table, key);
  if (contains(names_of(problem.families), family.name)) {
    throw table.error(key, "two families are named `" + family.name + "`", "rename one of them");
  }
  problem.families.push_back(std::move(family));
}

void read_equations(const Settings& root, Scope& scope, Problem& problem) {
  const Settings equations = root.table("equations");
  for (const std::string& name : equations.keys()) {
    add_family(problem, {.name = name, .residual = read_on_fields(equations, name, scope)},
               equations, name);
  }
  if (problem.families.empty()) {
    throw root.error("equations", "the problem has no equations",
                     "write [equations] with a residual, as in pde = \"u_t - u_xx\"");
  }
}

void read_initial(const Settings& root, Scope& scope, Problem& problem) {
  const Settings initial = root.table("initial");
  for (const std::string& key : initial.keys()) {
    if (!problem.has_time() || problem.axes.front().periodic) {
      throw initial.error(key, "an initial state needs an axis t that is not periodic",
                          "give [domain] one, or remove [initial]");
    }
    const std::optional<Derivative> given = scope.derivative(key);
    if (!given || total_order(given->orders) != given->orders[0]) {
      throw initial.error(key, "this is neither a field nor a time derivative of one",
                          suggest(key, problem.fields));
    }
    const Expression residual = Expression::of(*given) - scope.expression(initial, key);
    if (!contains(residual.derivatives(), *given)) {
      throw initial.error(key, "this sets " + key + " to itself", "write its value at the start");
    }
    add_family(problem,
               {.name = "initial_" + key,
                .role = Role::initial,
                .residual = within_orders(residual, initial, key, scope),
                .sides = {Side{}}},
               initial, key);
  }
}

void read_boundaries(const Settings& root, Scope& scope, Problem& problem) {
  const std::vector<Settings> boundaries = root.tables("boundary");
  for (std::size_t i = 0; i < boundaries.size(); ++i) {
    const Settings& boundary = boundaries[i];
    // A misspelt key explains more than the missing one that it causes.
    for (const char* key : {"name", "sides", "where", "residual", "reduction"}) boundary.raw(key);
    boundary.refuse_unread();
    const std::string unnamed = i == 0 ? "boundary" : std::format("boundary_{}", i + 1);
    Family condition{.name = boundary.text("name", unnamed),
                     .role = Role::boundary,
                     .residual = read_on_fields(boundary, "residual", scope),
                     .sums_sides = boundary.choice("reduction", "mean", {"mean", "sum"}) == "sum"};
    const std::vector<Family> families = placed_families(boundary, condition, scope, problem);
    for (Family family : families) {
      if (family.name != condition.name) {
        family.weight = root.table("weights").number(condition.name, 1, positive);
      }
      add_family(problem, std::move(family), boundary, "name");
    }
  }
}

void read_data(const Settings& root, const ObservationReader& read_observations, Scope& scope,
               Problem& problem) {
  const Settings weights = root.table("weights");
  const std::vector<Settings> entries = root.tables("data");
  const IsObservable is_observable = [&](const std::string& name) {
    const std::optional<Expression> meaning = scope.meaning(name);
    return meaning && !meaning->derivatives().empty();
  };
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const Settings& entry = entries[i];
    for (const char* key : {"name", "file", "sha256"}) entry.raw(key);
    entry.refuse_unread();
    const std::string name = entry.text("name", i == 0 ? "data" : std::format("data_{}", i + 1));
    require_label(entry, "name", name);
    if (entry.text("file", "").empty()) {
      throw entry.error("file", "names no file", "write file = \"observations.csv\"");
    }
    const double weight = weights.number(name, 1, positive);
    if (!read_observations) {
      const std::string prefix = data_family_name(name, "");
      for (const std::string& key : weights.keys()) {
        if (key.starts_with(prefix) && is_observable(key.substr(prefix.size()))) weights.raw(key);
      }
      continue;
    }
    const ObservedColumns columns = read_observations(entry, problem, is_observable);
    for (std::string& note : review_columns(entry, columns, scope)) {
      problem.data_notes.push_back(std::move(note));
    }
    for (Family& family : data_families(entry, name, columns, scope, problem)) {
      within_orders(family.residual, entry, "file", scope);
      family.weight = weights.number(family.name, weight, positive);
      add_family(problem, std::move(family), entry, "name");
    }
  }
}

void read_transforms(const Settings& root, Scope& scope, Problem& problem) {
  const Settings table = root.table("transform");
  for (const std::string& field : problem.fields) table.raw(field);
  table.refuse_unread();
  for (int field = 0; field < std::ssize(problem.fields); ++field) {
    if (table.has(problem.fields[field])) problem.transforms[field] = scope.transform(table, field);
  }
  if (problem.transforms.empty()) return;

  const auto require_usable = [&](const std::string& name, const Expression& expression) {
    const auto refuse = [&](const char* cause) {
      return root.error("transform", std::format("in `{}`, {}", name, cause), "simplify it");
    };
    try {
      const Program compiled({through_transforms(expression, problem)}, problem.parameters);
    } catch (const ExpressionError& failure) {
      throw refuse(failure.what());
    } catch (const std::domain_error& failure) {
      throw refuse(failure.what());
    }
  };
  for (const Family& family : problem.families) require_usable(family.name, family.residual);
  for (const Score& score : problem.scores) require_usable(score.name, score.expression);
}

std::vector<Expression> read_exact(const Settings& exact, Scope& scope) {
  if (exact.keys().empty()) return {};
  for (const std::string& field : scope.fields()) exact.raw(field);
  exact.refuse_unread();
  std::vector<Expression> solution;
  for (const std::string& field : scope.fields()) {
    solution.push_back(scope.expression(exact, field));
    if (!solution.back().derivatives().empty()) {
      throw exact.error(field, "an exact solution cannot name a field",
                        "write it in the coordinates and parameters, with [define] for its parts");
    }
  }
  return solution;
}

std::vector<Score> read_scores(const Settings& table, Scope& scope) {
  std::vector<Score> scores;
  for (const std::string& name : table.keys()) {
    require_label(table, name, name);
    scores.push_back({name, read_on_fields(table, name, scope)});
    refuse_normals(scores.back().expression, table, name);
    if (const auto* learned = learned_in(scores.back().expression, scope.learned())) {
      throw table.error(name, "a reference has no value for the learned `" + learned->name + "`",
                        "write the score without it");
    }
  }
  if (!scores.empty()) return scores;
  for (const std::string& field : scope.fields()) {
    scores.push_back({field, Expression::of(*scope.derivative(field))});
  }
  return scores;
}

Problem read_tables(const Settings& root, const ObservationReader& read_observations) {
  root.raw("fields");  // First in the resolved settings, as in a file.
  const std::vector<std::string> axis_names = read_axis_names(root);
  Scope scope(root, axis_names);
  Problem problem{.fields = scope.fields(),
                  .axes = read_axes(root.table("domain"), axis_names, scope),
                  .geometry = scope.geometry(),
                  .parameters = scope.parameters(),
                  .learned = scope.learned()};
  read_equations(root, scope, problem);
  read_initial(root, scope, problem);
  read_boundaries(root, scope, problem);

  const Settings weights = root.table("weights");
  for (Family& family : problem.families) {
    family.weight = weights.number(family.name, family.weight, positive);
  }
  read_data(root, read_observations, scope, problem);
  weights.refuse_unread();

  problem.exact = read_exact(root.table("exact"), scope);
  problem.scores = read_scores(root.table("score"), scope);
  read_transforms(root, scope, problem);
  const Settings reference = root.table("reference");
  problem.grid = read_grid(reference, problem);
  problem.repeats_ends = reference.flag("repeat_ends", true);
  require_covering_tables(problem, root.table("tables"));
  if (root.has("tables"))
    std::ranges::copy(table_notes(problem), std::back_inserter(problem.data_notes));
  return problem;
}

/// Throws if a key looks like one of the problem's tables, which is itself absent.
void refuse_misspelt_tables(const Settings& root) {
  std::vector<std::string> absent = {"fields",  "domain",   "parameters", "define", "equations",
                                     "initial", "boundary", "data",       "shapes", "tables"};
  std::erase_if(absent, [&](const std::string& name) { return root.has(name); });
  for (const std::string& key : root.keys()) {
    if (!nearest_name(key, absent)) continue;
    throw UnknownKey(root.error(key, "unknown key", suggest(key, absent)));
  }
}

}  // namespace

Problem read_problem(const Settings& root) { return read_problem(root, {}); }

Problem read_problem(const Settings& root, const ObservationReader& read_observations) {
  try {
    return with_steps_as_branches(read_tables(root, read_observations));
  } catch (const InputError&) {
    refuse_misspelt_tables(root);  // That explains more than the missing name which it causes.
    throw;
  }
}

Problem read_problem_as_written(const Settings& root) { return read_tables(root, {}); }

std::vector<Expression> fields_and_scores(const Problem& problem) {
  std::vector<Expression> outputs;
  outputs.reserve(problem.fields.size() + problem.scores.size());
  for (int field = 0; field < std::ssize(problem.fields); ++field) {
    outputs.push_back(Expression::of({.field = field}));
  }
  for (const Score& score : problem.scores) outputs.push_back(score.expression);
  return outputs;
}

}  // namespace residua
