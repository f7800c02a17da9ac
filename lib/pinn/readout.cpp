#include "pinn/readout.hpp"

namespace residua {
namespace {

JetShape shape_for(const Program& program) {
  std::vector<MultiIndex> orders;
  for (const Derivative& derivative : program.derivatives()) orders.push_back(derivative.orders);
  return jet_shape(orders);
}

}  // namespace

Readout::Readout(const std::vector<Expression>& expressions, const Parameters& parameters)
    : terms_(terms_of(expressions)),
      values_(expressions, parameters),
      values_and_partials_(with_partials(expressions), parameters),
      shape_(shape_for(values_)) {}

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

Tensor Readout::entries(const Tensor& jets, const Derivative& derivative) const {
  return jets[channel_of(shape_, derivative.orders)].select(1, derivative.field);
}

std::vector<Tensor> Readout::run(const Program& program, const JetPass& pass,
                                 const Tensor& points) const {
  std::vector<Tensor> inputs;
  for (const Derivative& derivative : program.derivatives()) {
    inputs.push_back(entries(pass.output(), derivative));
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
    entries(seed, terms_[k].derivative).addcmul_(mix[terms_[k].expression], trace.partials[k]);
  }
  return trace.pass.jacobian(seed);
}

}  // namespace residua
