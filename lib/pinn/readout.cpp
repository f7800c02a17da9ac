#include "pinn/readout.hpp"

#include "pinn/channels.hpp"

namespace residua {

Readout::Readout(const std::vector<Expression>& expressions, const Parameters& parameters)
    : terms_(terms_of(expressions)),
      values_(expressions, parameters),
      values_and_partials_(with_partials(expressions), parameters),
      shape_(channels_for(expressions, parameters)) {}

std::vector<Readout::Term> Readout::terms_of(const std::vector<Expression>& expressions) {
  std::vector<Term> terms;
  for (int64_t e = 0; e < std::ssize(expressions); ++e) {
    for (const Derivative& derivative : expressions[e].derivatives())
      terms.push_back({e, derivative});
  }
  return terms;
}

std::vector<Expression> Readout::with_partials(const std::vector<Expression>& expressions) {
  std::vector<Expression> outputs = expressions;
  for (const Term& term : terms_of(expressions)) {
    outputs.push_back(expressions[term.expression].partial(term.derivative));
  }
  return outputs;
}

std::optional<Tensor> Readout::entries(const Tensor& jets, const Derivative& derivative) const {
  if (collapsed_weight(shape_, derivative.orders) == 0) {
    return jets[channel_of(shape_, derivative.orders)].select(1, derivative.field);
  }
  const auto first = std::ranges::find_if(
      shape_.chains, [](const JetShape::Chain& chain) { return chain.next_weight != 0; });
  if (derivative.orders[first->axis] == 0) return std::nullopt;
  return jets[shape_.collapsed].select(1, derivative.field);
}

std::vector<Tensor> Readout::run(const Program& program, const JetPass& pass,
                                 const Tensor& points) const {
  std::vector<Tensor> inputs;
  for (const Derivative& derivative : program.derivatives()) {
    const std::optional<Tensor> values = entries(pass.output(), derivative);
    inputs.push_back(values ? *values : at::zeros({points.size(0)}, points.options()));
  }
  return program(points, inputs);
}

Tensor Readout::values(const Weights& weights, const Tensor& points) const {
  std::vector<Tensor> blocks;
  for (const Tensor& block : points.split(block_points(weights, shape_))) {
    blocks.push_back(at::stack(run(values_, JetPass(weights, shape_, block), block)));
  }
  return at::cat(blocks, 1);
}

Readout::Trace Readout::trace(const Weights& weights, const Tensor& points) const {
  JetPass pass(weights, shape_, points);
  const std::vector<Tensor> outputs = run(values_and_partials_, pass, points);
  const auto first_partial = outputs.end() - std::ssize(terms_);
  return {.pass = std::move(pass),
          .values = at::stack(std::vector(outputs.begin(), first_partial)),
          .partials = {first_partial, outputs.end()}};
}

FactoredJacobian Readout::jacobian(const Trace& trace, const Tensor& mix) const {
  require_shape(mix, trace.values.sizes(), "mix");
  const Tensor seed = at::zeros_like(trace.pass.output());
  for (std::size_t k = 0; k < terms_.size(); ++k) {
    if (const auto part = entries(seed, terms_[k].derivative)) {
      part->addcmul_(mix[terms_[k].expression], trace.partials[k]);
    }
  }
  return trace.pass.jacobian(seed);
}

}  // namespace residua
