#include "equation/trained_form.hpp"

#include "equation/learned_scale.hpp"
#include "equation/parser.hpp"

namespace residua {

Expression through_transforms(const Expression& expression, const Problem& problem) {
  std::map<Derivative, Expression> transformed;
  for (const Derivative& derivative : expression.derivatives()) {
    if (!problem.transforms.contains(derivative.field)) continue;
    transformed[derivative] =
        differentiate(problem.transforms.at(derivative.field), derivative.orders);
  }
  return transformed.empty() ? expression : within_size(expression.substituted(transformed));
}

Expression through_network(const Expression& expression, const Problem& problem,
                           const OutputScales& scales) {
  const Expression in_outputs = through_transforms(expression, problem);
  std::map<Derivative, Expression> scaled;
  for (const Derivative& derivative : in_outputs.derivatives()) {
    const int field = derivative.field;
    if (scales.sizes.contains(field)) {
      scaled[derivative] = scales.sizes.at(field) * Expression::of(derivative);
    }
    if (scales.offsets.contains(field) && total_order(derivative.orders) == 0) {
      Expression& value = scaled.try_emplace(derivative, Expression::of(derivative)).first->second;
      value = value + scales.offsets.at(field);
    }
  }
  std::map<std::string, Expression> unknowns;
  auto next = static_cast<int>(problem.fields.size());
  for (const LearnedParameter& parameter : problem.learned) {
    unknowns[parameter.name] = parameter.value(unknown_pace * Expression::of({.field = next++}));
  }
  return in_outputs.substituted(scaled, unknowns);
}

Problem as_trained(const Problem& problem, const OutputScales& scales) {
  Problem trained = problem;
  for (Family& family : trained.families) {
    if (family.role != Role::data)
      family.residual = without_learned_scale(family.residual, problem);
    family.residual = through_network(family.residual, problem, scales);
    if (family.size == 1) continue;
    family.residual = family.residual / family.size;
    if (family.observed.defined()) family.observed = family.observed / family.size;
    family.size = 1;
  }
  for (Score& score : trained.scores)
    score.expression = through_network(score.expression, problem, scales);
  trained.learned.clear();
  trained.transforms.clear();
  trained.output_sizes.clear();
  return trained;
}

}  // namespace residua
