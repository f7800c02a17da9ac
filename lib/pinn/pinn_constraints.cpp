#include "pinn/pinn_constraints.hpp"

#include <algorithm>

#include "nets/gram.hpp"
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
  FactoredLinearisation(const std::vector<Rows>& families, Weights weights)
      : weights_(std::move(weights)) {
    std::vector<Tensor> residuals;
    for (const Rows& rows : families) {
      const Readout& readout = *rows.readout;
      std::vector<Tensor> values;
      for (const Tensor& block : rows.points.split(block_points(weights_, readout.shape()))) {
        const Readout::Trace trace = readout.trace(weights_, block);
        values.push_back(trace.values[0]);
        blocks_.push_back(readout.jacobian(trace, rows.root_weight.expand_as(trace.values)));
      }
      residuals.push_back(rows.weighted(at::cat(values)));
    }
    residual_ = at::cat(residuals);
  }

  Tensor residual() const override { return residual_; }

  Tensor apply(const Tensor& v) const override {
    const Tensor pushed = weights_.push(v);
    std::vector<Tensor> parts;
    parts.reserve(blocks_.size());
    for (const FactoredJacobian& block : blocks_) parts.push_back(block.apply(pushed));
    return at::cat(parts);
  }

  Tensor apply_transposed(const Tensor& q) const override {
    require_shape(q, residual_.sizes(), "q");
    const Tensor sum = at::zeros_like(weights_.flat());
    int64_t first = 0;
    for (const FactoredJacobian& block : blocks_) {
      block.add_transposed(q.narrow(0, first, block.rows()), sum);
      first += block.rows();
    }
    return weights_.pull(sum);
  }

  Tensor gram() const override { return gram_matrix(weights_, blocks_); }

 private:
  Weights weights_;
  std::vector<FactoredJacobian> blocks_;
  Tensor residual_;
};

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
    return std::make_unique<FactoredLinearisation>(families_, Weights(network_, theta));
  }

  std::unique_ptr<Linearisation> linearise_precisely(const Tensor& theta) const override {
    std::vector<Rows> precise;
    precise.reserve(families_.size());
    for (const Rows& rows : families_) precise.push_back(rows.in_float64());
    return std::make_unique<FactoredLinearisation>(precise,
                                                   Weights(network_, theta.to(at::kDouble)));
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
