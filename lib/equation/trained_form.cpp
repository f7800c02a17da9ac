#include "equation/trained_form.hpp"

#include "equation/parser.hpp"

namespace residua {
namespace {

/// A learned parameter's z is this multiple of its unknown. An optimizer moves every number by
/// about the learning rate, and at that pace one number trails the thousands that reshape a field.
constexpr double pace = 5;

}  // namespace

Expression through_transforms(const Expression& expression, const Problem& problem) {
  std::map<Derivative, Expression> transformed;
  for (const Derivative& derivative : expression.derivatives()) {
    if (!problem.transforms.contains(derivative.field)) continue;
    transformed[derivative] =
        differentiate(problem.transforms.at(derivative.field), derivative.orders);
  }
  return transformed.empty() ? expression : within_size(expression.substituted(transformed));
}

Expression through_network(const Expression& expression, const Problem& problem) {
  const Expression in_outputs = through_transforms(expression, problem);
  std::map<Derivative, Expression> scaled;
  for (const Derivative& derivative : in_outputs.derivatives()) {
    if (!problem.output_sizes.contains(derivative.field)) continue;
    scaled[derivative] = problem.output_sizes.at(derivative.field) * Expression::of(derivative);
  }
  std::map<std::string, Expression> unknowns;
  auto next = static_cast<int>(problem.fields.size());
  for (const LearnedParameter& parameter : problem.learned) {
    unknowns[parameter.name] = parameter.value(pace * Expression::of({.field = next++}));
  }
  return in_outputs.substituted(scaled, unknowns);
}

Problem as_trained(const Problem& problem) {
  Problem trained = problem;
  for (Family& family : trained.families) {
    family.residual = through_network(family.residual, problem);
    if (family.size == 1) continue;
    family.residual = family.residual / family.size;
    if (family.observed.defined()) family.observed = family.observed / family.size;
    family.size = 1;
  }
  for (Score& score : trained.scores) score.expression = through_network(score.expression, problem);
  trained.learned.clear();
  trained.transforms.clear();
  trained.output_sizes.clear();
  return trained;
}

}  // namespace residua
