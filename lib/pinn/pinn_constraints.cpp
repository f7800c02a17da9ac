#include "pinn/pinn_constraints.hpp"

#include <algorithm>

#include "nets/gram.hpp"
#include "nets/stacked_jacobian.hpp"
#include "pinn/sampling.hpp"

namespace residua {
namespace {

/// One family's part of a support.
struct Rows {
  const Readout* readout;
  Tensor points;
  Tensor root_weight;  ///< sqrt(2 w_k / m_k). Shape: [].
  Tensor handed{};     ///< A handover's or observed values, to subtract. Shape: [m_k].

  /// The rows of b, from the readout's values. Shapes: [m_k] -> [m_k].
  Tensor weighted(const Tensor& values) const {
    return (handed.defined() ? values - handed : values) * root_weight;
  }

  Tensor residual(const Weights& weights) const {
    return weighted(readout->values(weights, points)[0]);
  }

  Rows in_float64() const {
    return {.readout = readout,
            .points = points.to(at::kDouble),
            .root_weight = root_weight.to(at::kDouble),
            .handed = handed.defined() ? handed.to(at::kDouble) : handed};
  }

  /// `count` of them, drawn without replacement with odds of 1 + |r| / mean |r|: those whose
  /// exponential clocks, running at these rates, ring first.
  Rows among_largest(int64_t count, const Weights& weights, RandomStream random) const {
    const Tensor size = residual(weights).abs();
    const Tensor odds = 1 + (size / size.mean()).nan_to_num(1);
    const Tensor clocks = upload(-(1 - random.uniform(odds.sizes())).log(), odds.options()) / odds;
    const Tensor chosen = std::get<1>(clocks.topk(count, 0, /*largest=*/false));
    return {.readout = readout,
            .points = points.index_select(0, chosen),
            .root_weight = root_weight,
            .handed = handed.defined() ? handed.index_select(0, chosen) : handed};
  }
};

/// `count` of a data family's observations, drawn with replacement, or all if there are no more.
/// None is preferred for its residual, which may be noise.
Rows observed_rows(const Family& family, const Readout& readout, const Tensor& weight,
                   int64_t count, RandomStream random, const at::TensorOptions& options) {
  const int64_t all = family.observed.size(0);
  const Tensor chosen = count < all ? random.below(all, {count}) : at::arange(all);
  return {.readout = &readout,
          .points = upload(family.observed_at.index_select(0, chosen), options),
          .root_weight = (weight * 2 / chosen.size(0)).sqrt().to(options),
          .handed = upload(family.observed.index_select(0, chosen), options)};
}

class FactoredLinearisation final : public Linearisation {
 public:
  FactoredLinearisation(Tensor residual, StackedJacobian jacobian)
      : residual_(std::move(residual)), jacobian_(std::move(jacobian)) {}

  Tensor residual() const override { return residual_; }
  Tensor apply(const Tensor& v) const override { return jacobian_.apply(v); }
  Tensor apply_transposed(const Tensor& q) const override {
    require_shape(q, residual_.sizes(), "q");
    return jacobian_.apply_transposed(q);
  }
  bool is_recordable() const override { return true; }

  Tensor gram() const override { return gram_matrix(jacobian_.weights(), jacobian_.blocks()); }

  std::optional<Tensor> gram_if_cheaper(const FactoredMetric& metric,
                                        int64_t products) const override {
    if (gram_cost(jacobian_.blocks()) >= products) return std::nullopt;
    return gram_matrix(jacobian_.weights(), jacobian_.blocks(), metric);
  }

 private:
  Tensor residual_;
  StackedJacobian jacobian_;
};

std::unique_ptr<Linearisation> linearised(const std::vector<Rows>& families, Weights weights) {
  std::vector<Tensor> residuals;
  std::vector<FactoredJacobian> blocks;
  for (const Rows& rows : families) {
    const Readout& readout = *rows.readout;
    std::vector<Tensor> parts =
        rows.points.split(block_points(weights, readout.shape(), rows.points.size(0)));
    const int64_t before = std::ssize(blocks);
    blocks.resize(before + parts.size(), FactoredJacobian({}, {}));
    for_blocks(std::ssize(parts), lanes_for(rows.points), [&](int64_t k, int64_t /*lane*/) {
      const Readout::Trace trace = readout.trace(weights, parts[k]);
      blocks[before + k] = readout.jacobian(trace, rows.root_weight.expand_as(trace.values));
      parts[k] = trace.values[0];
    });
    residuals.push_back(rows.weighted(at::cat(parts)));
  }
  return std::make_unique<FactoredLinearisation>(
      at::cat(residuals), StackedJacobian(std::move(weights), std::move(blocks)));
}

class PinnSupport final : public Support {
 public:
  PinnSupport(const Network& network, std::vector<Rows> families)
      : network_(network), families_(std::move(families)) {}

  Tensor residual(const Tensor& theta) const override {
    const Weights weights(network_, theta);
    std::vector<Tensor> parts;
    parts.reserve(families_.size());
    for (const Rows& rows : families_) parts.push_back(rows.residual(weights));
    return at::cat(parts);
  }

  std::unique_ptr<Linearisation> linearise(const Tensor& theta) const override {
    return linearised(families_, Weights(network_, theta));
  }

  std::unique_ptr<Linearisation> linearise_precisely(const Tensor& theta) const override {
    std::vector<Rows> precise;
    precise.reserve(families_.size());
    for (const Rows& rows : families_) precise.push_back(rows.in_float64());
    return linearised(precise, Weights(network_, theta.to(at::kDouble)));
  }

 private:
  const Network& network_;
  std::vector<Rows> families_;
};

}  // namespace

PinnConstraints::PinnConstraints(const Problem& problem, const Network& network, Tensor weights,
                                 at::TensorOptions options, Handover handover)
    : problem_(problem),
      network_(network),
      weights_(std::move(weights)),
      options_(options),
      handover_(std::move(handover)) {
  for (const Family& family : problem.families) {
    readouts_.emplace_back(std::vector{family.residual}, problem.parameters);
  }
}

std::unique_ptr<Support> PinnConstraints::draw(int64_t rows, const RandomStream& random) const {
  return draw_where_large(rows, random, {}, 1);
}

std::unique_ptr<Support> PinnConstraints::draw_where_large(int64_t rows, const RandomStream& random,
                                                           const Tensor& theta,
                                                           int64_t pool) const {
  const std::vector<int64_t> counts = share_rows(problem_.families, rows);
  std::vector<Rows> families;
  for (int64_t k = 0; k < std::ssize(counts); ++k) {
    if (problem_.families[k].role == Role::data) {
      families.push_back(observed_rows(problem_.families[k], readouts_[k], weights_[k], counts[k],
                                       random.child(k), options_));
      continue;
    }
    const int64_t count = counts[k] * pool;
    const Tensor points =
        draw_points(problem_.axes, problem_.families[k].sides, count, random.child(k));
    families.push_back({.readout = &readouts_[k],
                        .points = upload(points, options_),
                        .root_weight = (weights_[k] * 2 / counts[k]).sqrt().to(options_)});
    if (handover_ && problem_.families[k].role == Role::initial) {
      families.back().handed = handover_(k, families.back().points);
    }
    if (pool == 1) continue;
    families.back() = families.back().among_largest(counts[k], Weights(network_, theta),
                                                    random.child(k).child("choice"));
  }
  return std::make_unique<PinnSupport>(network_, std::move(families));
}

std::vector<int64_t> share_rows(const std::vector<Family>& families, int64_t rows) {
  struct Group {
    int64_t families;
    int64_t rows;
  };
  Group equations{std::ranges::count(families, Role::equation, &Family::role), rows};
  Group others{std::ssize(families) - equations.families, 0};
  if (others.families > 0) {
    others.rows = equations.families > 0 ? rows / 4 : rows;
    equations.rows -= others.rows;
  }
  std::vector<int64_t> counts;
  for (const Family& family : families) {
    Group& group = family.role == Role::equation ? equations : others;
    counts.push_back(std::max<int64_t>(1, group.rows / group.families--));
    group.rows -= counts.back();
  }
  return counts;
}

}  // namespace residua
