#include "equation/boundary_reader.hpp"

#include <algorithm>
#include <cctype>
#include <format>

#include "equation/domain.hpp"
#include "equation/parser.hpp"
#include "equation/place.hpp"
#include "equation/printer.hpp"

namespace residua {
namespace {

auto at_key(const Settings& table, const std::string& key, const auto& make) {
  try {
    return make();
  } catch (const ExpressionError& failure) {
    throw table.error(key, failure.what(), failure.remedy);
  } catch (const std::domain_error& failure) {
    throw table.error(key, failure.what(), "check its numbers, and the normals of its sides");
  }
}

std::vector<Side> read_sides(const Settings& boundary, const Problem& problem) {
  std::vector<Side> sides;
  for (const std::string& name : boundary.texts("sides", {})) {
    for (const Side& side : at_key(boundary, "sides", [&] { return sides_named(name, problem); })) {
      if (std::ranges::count(sides, side) > 0) {
        throw boundary.error("sides", "`" + written(side, problem) + "` is listed twice",
                             "list each side once");
      }
      sides.push_back(side);
    }
  }
  if (sides.empty()) {
    std::vector<std::string> known;
    for (const Side& side : sides_of(problem)) known.push_back(written(side, problem));
    if (problem.has_time()) known.insert(known.begin(), {"t_min", "t_max"});
    throw boundary.error("sides", "names no side", "list any of " + join(known));
  }
  const auto is_part = [&](const Side& side) {
    return part_of(side, *problem.geometry).has_value();
  };
  if (problem.geometry && std::ranges::any_of(sides, is_part) &&
      !std::ranges::all_of(sides, is_part)) {
    throw boundary.error("sides", "it lists sides of the shape with those of another axis",
                         "give each kind a [[boundary]] of its own");
  }
  return sides;
}

/// The pieces of a text between the occurrences of a word that are outside all brackets.
std::vector<std::string> split_at_word(const std::string& text, const std::string& word) {
  const auto is_in_name = [&](std::size_t k) {
    return k < text.size() && (std::isalnum(static_cast<unsigned char>(text[k])) || text[k] == '_');
  };
  std::vector<std::string> pieces(1);
  int depth = 0;
  for (std::size_t k = 0; k < text.size(); ++k) {
    depth += (text[k] == '(' ? 1 : 0) - (text[k] == ')' ? 1 : 0);
    if (depth == 0 && text.compare(k, word.size(), word) == 0 &&
        (!is_in_name(k) || (!is_in_name(k - 1) && !is_in_name(k + word.size())))) {
      pieces.emplace_back();
      k += word.size() - 1;
    } else {
      pieces.back() += text[k];
    }
  }
  return pieces;
}

/// 1 where a chain such as a < b <= c holds, or `inside(name)` does, and otherwise 0.
Expression read_comparisons(const Settings& boundary, const std::string& text, Scope& scope) {
  Expression holds = 1;
  std::optional<Expression> before;
  int comparisons = 0;
  for (const std::string& rising : split_at_word(text, "<")) {
    bool is_greater = false;
    for (const std::string& operand : split_at_word(rising, ">")) {
      const bool or_equal = before && operand.starts_with('=');
      const Expression next = scope.parse(boundary, "where", operand.substr(or_equal ? 1 : 0));
      if (before) {
        const Expression& less = is_greater ? next : *before;
        const Expression& more = is_greater ? *before : next;
        holds = holds * (or_equal ? where_less(more, less, 0, 1) : where_less(less, more, 1, 0));
        ++comparisons;
      }
      before = next;
      is_greater = true;
    }
  }
  if (comparisons > 0) return holds;
  if (text.find("inside") != std::string::npos) return *before;
  throw boundary.error("where", "it compares nothing",
                       "write it as \"y < 1\", \"0 < x < 1 and y > 2\" or \"inside(name)\"");
}

Expression read_where(const Settings& boundary, Scope& scope) {
  constexpr std::size_t longest = 2000;
  const std::string text = boundary.text("where", "");
  if (text.size() > longest) {
    throw boundary.error("where", std::format("it has over {} characters", longest), "simplify it");
  }
  Expression count;
  for (const std::string& alternative : split_at_word(text, "or")) {
    Expression holds = 1;
    for (const std::string& test : split_at_word(alternative, "and")) {
      holds = within_size(holds * read_comparisons(boundary, test, scope));
    }
    count = within_size(count + holds);
  }
  return 0.5 - count;
}

Family with_own_normals(Family family, const Settings& boundary, const Problem& problem) {
  const auto bound = [&](const std::string& key, const Expression& expression) {
    return at_key(boundary, key, [&] { return with_normals(expression, family.sides, problem); });
  };
  family.residual = bound("residual", family.residual);
  if (family.residual.derivatives().empty()) {
    throw boundary.error("residual", "with the normal of its side, it depends on no field",
                         "check the components of the normal, or leave out that side");
  }
  if (!family.where) return family;
  family.where = bound("where", *family.where);
  if (!family.where->derivatives().empty() || learned_in(*family.where, problem.learned)) {
    throw boundary.error("where", "it depends on a field or a learned parameter",
                         "write it in the coordinates, or put where(a < b, p, q) in the residual");
  }
  return family;
}

}  // namespace

std::vector<Family> placed_families(const Settings& boundary, Family condition, Scope& scope,
                                    const Problem& problem) {
  condition.sides = read_sides(boundary, problem);
  if (boundary.has("where")) {
    condition.where = at_key(boundary, "where", [&] { return read_where(boundary, scope); });
  }
  std::vector<Family> families{condition};
  if (!problem.geometry && condition.sides.size() > 1 &&
      (names_normals(condition.residual) || names_normals(condition.where.value_or(0)))) {
    families.assign(condition.sides.size(), condition);
    for (std::size_t k = 0; k < families.size(); ++k) {
      families[k].name += "_" + written(condition.sides[k], problem);
      families[k].sides = {condition.sides[k]};
    }
  }
  for (Family& family : families) {
    family = with_own_normals(family, boundary, problem);
    if (!family.where) continue;
    std::erase_if(family.sides, [&](const Side& side) {
      return Place(problem, {side}, family.where).is_empty();
    });
  }
  std::erase_if(families, [](const Family& family) { return family.sides.empty(); });
  if (families.empty()) {
    throw boundary.error("where", "it holds nowhere on these sides, or on too little to be found",
                         "check it against the sides' coordinates");
  }
  return families;
}

void refuse_normals(const Expression& expression, const Settings& table, const std::string& key) {
  at_key(table, key, [&] { return with_normals(expression, {}, {}); });
}

}  // namespace residua
