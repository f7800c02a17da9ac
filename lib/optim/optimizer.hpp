#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "core/factored_metric.hpp"
#include "core/parameter_layout.hpp"
#include "core/random.hpp"
#include "core/settings.hpp"
#include "core/state.hpp"

namespace residua {

/// v -> B v, for a symmetric positive definite B that is never formed. Shapes: [P] -> [P].
using Metric = std::function<Tensor(const Tensor&)>;

/// An optimizer's step s, with its claim that s = -B u. It stays true whatever the optimizer does
/// afterwards.
struct Proposal {
  Tensor step;       ///< s. Shape: [P].
  Tensor direction;  ///< u. Shape: [P].
  /// B. Empty where the optimizer has none, as at a rate of zero.
  Metric metric{};
  /// The optimizer's own check that B is finite and positive definite: a boolean on the device.
  Tensor valid{};
  /// B again, if it has this form.
  std::optional<FactoredMetric> factored{};
};

class Optimizer {
 public:
  virtual ~Optimizer() = default;

  /// Advances the state by one gradient, [P], and returns the step at this rate.
  virtual Proposal propose(const Tensor& gradient, double rate) = 0;

  /// A few numbers that describe its metric now, for a run's history. May wait for the device.
  virtual State describe_metric() const { return {}; }

  virtual State state() const = 0;
  virtual void restore(const State& state) = 0;
};

/// What an optimizer is made for.
struct OptimizerSite {
  ParameterLayout layout;
  at::TensorOptions options;
  RandomStream random{0};
};

/// An optimizer with its constants chosen, ready to be made.
using OptimizerMaker = std::function<std::unique_ptr<Optimizer>(const OptimizerSite&)>;

/// The optimizer that `train.optimizer` names, with the constants in the table of its name.
OptimizerMaker read_optimizer(const Settings& root);

// One row each in optimizer.cpp.
OptimizerMaker read_sgd(const Settings& constants);
OptimizerMaker read_adam(const Settings& constants);
OptimizerMaker read_soap(const Settings& constants);
OptimizerMaker read_kron(const Settings& constants);

}  // namespace residua
