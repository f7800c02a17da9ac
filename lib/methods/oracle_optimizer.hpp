#pragma once

#include "methods/autograd.hpp"
#include "methods/oracle.hpp"

namespace residua {

struct OracleOptions {
  /// From `read_sgd`, `read_adam`, `read_soap` or `read_kron`. Those of torch::optim cannot serve,
  /// since they do not tell their metric.
  OptimizerMaker optimizer = read_adam(Settings());
  OracleConstants oracle{};
  std::uint64_t seed = 0;
};

/// An optimizer with ORACLE around it, for a training loop of one's own. It takes the place of a
/// torch::optim::Optimizer.
class OracleOptimizer {
 public:
  /// Move the model to its device and type first.
  OracleOptimizer(const std::vector<Tensor>& parameters, DrawResiduals constraints,
                  const OracleOptions& options = {});

  void zero_grad();
  /// Steps along the gradients that `backward()` left, and corrects that step where it raises the
  /// constraints' energy. Returns `Line::commit` if it did, and otherwise the gate that closed.
  Line step(double rate);

  /// All but the model's own tensors.
  State state() const;
  void restore(const State& state);

 private:
  ModelParameters parameters_;
  AutogradConstraints constraints_;
  RandomStream random_;
  std::unique_ptr<Optimizer> optimizer_;
  Oracle oracle_;
  int64_t steps_ = 0;
};

}  // namespace residua
