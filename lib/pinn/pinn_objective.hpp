#pragma once

#include <optional>
#include <vector>

#include "core/graph.hpp"
#include "equation/problem.hpp"
#include "methods/objective.hpp"
#include "nets/network.hpp"
#include "pinn/handover.hpp"
#include "pinn/readout.hpp"

namespace residua {

/// Wang, Sankaran and Perdikaris, "Respecting causality is all you need for training
/// physics-informed neural networks". The batch is cut by time into M chunks with mean squared
/// residuals l_i, and L = (1/M) sum_i c_i l_i with c_i = exp(-tolerance sum_{j<i} l_j). Several
/// equations share their smallest c_i. No gradient flows through c.
struct CausalWeighting {
  int64_t chunks;
  double tolerance;
};

struct BatchRule {
  /// Interior points, drawn afresh each step. A multiple of the causal chunks.
  int64_t interior = 0;
  /// At most this many of a family's grid nodes or observations are used in a step, drawn with
  /// replacement. 0 means all.
  int64_t conditions = 0;
  /// Those nodes are the reference grid's, but no fewer than this per axis: a network that is
  /// trained and scored on the same few points looks better than it is.
  int64_t min_nodes = 0;
  std::optional<CausalWeighting> causal{};
  /// Whether the equations are part of the objective.
  bool physics = true;
};

/// The families' mean squared residuals on the batch last drawn. A family outside the objective has
/// a loss and a gradient of zero. The current team shares the points.
class PinnObjective final : public Objective {
 public:
  /// The problem, which is `as_trained`, and the network must outlive this object.
  PinnObjective(const Problem& problem, const Network& network, const BatchRule& rule,
                at::TensorOptions options, const Handover& handover = {});

  /// Replaces the batch by the one that `random` names.
  void draw(const RandomStream& random);

  /// The number of leading families that are outside the objective.
  int64_t families_outside() const;
  /// The points at which a family in the objective is evaluated. Shape: [n, axes].
  const Tensor& points(int64_t family) const;

  int64_t equations() const override;
  Evaluation evaluate(const Tensor& theta, const Tensor& weights,
                      const std::vector<Tensor>& multipliers) const override;
  Tensor losses(const Tensor& theta, const Tensor& weights) const override;
  FamilyEvaluation by_family(const Tensor& theta) const override;
  std::vector<Tensor> fixed_residuals(const Tensor& theta) const override;

 private:
  /// Points, each with its share of a loss: L = sum_i share_i r_i^2.
  struct Points {
    Tensor at;        ///< Shape: [n, axes].
    Tensor shares;    ///< Shape: [n].
    Tensor chosen{};  ///< Which of the fixed points these are, unless they are all of them.
    Tensor handed{};  ///< A handover's or observed values, to subtract. Shape: [families, n].
  };
  /// Consecutive families that have the same points, and so share one pass through the network.
  struct Group {
    int64_t first;
    int64_t count;
    Readout readout;
    std::optional<Points> nodes{};  ///< Absent for the equations.
    Points batch{};
  };

  Points nodes_of(const Family& family) const;
  /// Adds a group's part of `evaluate`'s gradient to `sum`, if defined, and returns its losses:
  /// both for this member's share of the batch.
  Tensor accumulate(const Group& group, const Points& batch, const Weights& weights,
                    const Tensor& w, const std::vector<Tensor>& multipliers,
                    const Tensor& sum) const;
  /// This member's losses and gradient. `inputs` are theta, the weights, and each batch's `at`,
  /// `shares` and any `handed`.
  Replayed::Tensors evaluate_share(const Replayed::Tensors& inputs,
                                   const std::vector<Tensor>& multipliers) const;

  const Problem& problem_;
  const Network& network_;
  BatchRule rule_;
  at::TensorOptions options_;
  std::vector<Group> groups_;
  mutable Replayed graph_;
};

}  // namespace residua
