#include "pinn/readout.hpp"

#include "pinn/channels.hpp"

namespace residua {

Readout::Readout(const std::vector<Expression>& expressions, const Parameters& parameters)
    : size_(std::ssize(expressions)),
      terms_(terms_of(expressions)),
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

std::vector<Tensor> Readout::run(const Program& program, const Weights& weights, const Tensor& jets,
                                 const Tensor& points) const {
  std::vector<Tensor> inputs;
  for (const Derivative& derivative : program.derivatives()) {
    if (const int64_t unknown = derivative.field - jets.size(2); unknown >= 0) {
      const Slot& slot = weights.network().unknowns().at(unknown);
      inputs.push_back(slot.of(weights.flat()).expand({points.size(0)}));
      continue;
    }
    const std::optional<Tensor> values = entries(jets, derivative);
    inputs.push_back(values ? *values : at::zeros({points.size(0)}, points.options()));
  }
  return program(points, inputs);
}

Tensor Readout::values(const Weights& weights, const Tensor& points) const {
  const auto at_once = [&](const Tensor& block) {
    return at::stack(run(values_, weights, output_jets(weights, shape_, block), block));
  };
  const int64_t size = block_points(weights, shape_, points.size(0));
  if (points.size(0) <= size) return at_once(points);
  std::vector<Tensor> blocks = points.split(size);
  for_blocks(std::ssize(blocks), lanes_for(points),
             [&](int64_t k, int64_t /*lane*/) { blocks[k] = at_once(blocks[k]); });
  return at::cat(blocks, 1);
}

Readout::Trace Readout::trace(const Weights& weights, const Tensor& points) const {
  JetPass pass(weights, shape_, points);
  const std::vector<Tensor> outputs = run(values_and_partials_, weights, pass.output(), points);
  const auto first_partial = outputs.end() - std::ssize(terms_);
  return {.pass = std::move(pass),
          .values = at::stack(std::vector(outputs.begin(), first_partial)),
          .partials = {first_partial, outputs.end()},
          .network = &weights.network()};
}

Readout::Seed Readout::seed_of(const Trace& trace, const Tensor& mix) const {
  require_shape(mix, trace.values.sizes(), "mix");
  const Tensor seed = at::zeros_like(trace.pass.output());
  // Every unknown has a column, also one of zeros, so that the blocks of all readouts stack.
  std::vector<FactoredJacobian::Column> columns;
  for (const Slot& slot : trace.network->unknowns()) {
    columns.push_back({.slot = slot, .values = at::zeros({mix.size(1)}, seed.options())});
  }
  for (std::size_t k = 0; k < terms_.size(); ++k) {
    const int64_t unknown = terms_[k].derivative.field - seed.size(2);
    const std::optional<Tensor> part =
        unknown >= 0 ? columns[unknown].values : entries(seed, terms_[k].derivative);
    if (part) part->addcmul_(mix[terms_[k].expression], trace.partials[k]);
  }
  return {.output = seed, .unknowns = std::move(columns)};
}

void Readout::add_gradient(const Trace& trace, const Tensor& mix, const Tensor& sum) const {
  const Seed seed = seed_of(trace, mix);
  trace.pass.add_gradient(seed.output, sum);
  for (const FactoredJacobian::Column& column : seed.unknowns) column.add_row_sum(sum);
}

FactoredJacobian Readout::jacobian(const Trace& trace, const Tensor& mix) const {
  auto [seed, columns] = seed_of(trace, mix);
  FactoredJacobian by_weights = trace.pass.jacobian(seed);
  if (columns.empty()) return by_weights;
  columns.insert(columns.end(), by_weights.columns().begin(), by_weights.columns().end());
  return {by_weights.layers(), std::move(columns)};
}

Tensor Readout::write_jacobian(const Weights& weights, const Tensor& points, const Tensor& scale,
                               const Tensor& transposed) const {
  const Tensor jets = output_jets(weights, shape_, points);
  const std::vector<Tensor> outputs = run(values_and_partials_, weights, jets, points);
  const int64_t fields = jets.size(2);
  const std::vector<Slot>& unknowns = weights.network().unknowns();
  for (const Slot& unknown : unknowns) transposed[unknown.offset].zero_();
  const Tensor seeds =
      at::zeros({size_, shape_.channels, fields, points.size(0)}, jets.options()).transpose(2, 3);
  for (std::size_t k = 0; k < terms_.size(); ++k) {
    const auto& [e, derivative] = terms_[k];
    const std::optional<Tensor> part =
        derivative.field >= fields ? transposed[unknowns[derivative.field - fields].offset][e]
                                   : entries(seeds[e], derivative);
    if (part) part->addcmul_(scale[e], outputs[size_ + k].nan_to_num(0, 0, 0));
  }
  residua::write_jacobian(weights, shape_, points, seeds, transposed);
  return at::stack(at::TensorList(outputs).slice(0, size_));
}

}  // namespace residua
