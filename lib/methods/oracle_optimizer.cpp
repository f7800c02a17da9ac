#include "methods/oracle_optimizer.hpp"

#include <algorithm>
#include <stdexcept>

namespace residua {

OracleOptimizer::OracleOptimizer(const std::vector<Tensor>& parameters, DrawResiduals constraints,
                                 const OracleOptions& options)
    : parameters_(parameters),
      constraints_(parameters_, std::move(constraints)),
      random_(options.seed),
      optimizer_(options.optimizer({.layout = parameters_.layout(),
                                    .options = parameters_.options(),
                                    .random = random_.child("optimizer")})),
      oracle_(options.oracle, parameters_.options().device()) {}

void OracleOptimizer::zero_grad() {
  for (const Tensor& tensor : parameters_.tensors()) tensor.mutable_grad().reset();
}

Line OracleOptimizer::step(double rate) {
  std::vector<Tensor> gradients;
  gradients.reserve(parameters_.tensors().size());
  for (const Tensor& tensor : parameters_.tensors()) gradients.push_back(tensor.grad());
  if (std::ranges::none_of(gradients, &Tensor::defined)) {
    throw std::logic_error("no parameter has a gradient: call backward() before step()");
  }
  const Proposal proposal = optimizer_->propose(parameters_.flatten(gradients), rate);
  const OracleOutcome outcome =
      oracle_.correct(parameters_.values() + proposal.step, proposal, constraints_,
                      random_.child("method").child(steps_++));
  parameters_.assign(outcome.parameters);
  return outcome.ended_at;
}

State OracleOptimizer::state() const {
  State state;
  state.put("steps", steps_);
  state.put("optimizer", optimizer_->state());
  state.put("oracle", oracle_.state());
  return state;
}

void OracleOptimizer::restore(const State& state) {
  steps_ = state.count("steps");
  optimizer_->restore(state.part("optimizer"));
  oracle_.restore(state.part("oracle"));
}

}  // namespace residua
