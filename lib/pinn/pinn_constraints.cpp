// A family's w_k is its current weight, without causal factors, and 1 if it is outside the
// objective.

#include "pinn/pinn_constraints.hpp"

#include <algorithm>

#include "pinn/rows.hpp"
#include "pinn/sampling.hpp"

namespace residua {
namespace {

/// `count` of one family's rows, drawn without replacement with odds of 1 + |r| / mean |r|: those
/// whose exponential clocks, running at these rates, ring first.
Rows among_largest(const Rows& rows, int64_t count, const Weights& weights, RandomStream random) {
  const Tensor size = rows.misfits(weights)[0].abs();
  const Tensor odds = 1 + (size / size.mean()).nan_to_num(1);
  const Tensor clocks = upload(-(1 - random.uniform(odds.sizes())).log(), odds.options()) / odds;
  return rows.among(std::get<1>(clocks.topk(count, 0, /*largest=*/false)), rows.root_weight);
}

/// `count` of a data family's observations, drawn with replacement, or all if there are no more.
/// None is preferred for its residual, which may be noise.
Rows observed_rows(const Family& family, const Readout& readout, const Tensor& weight,
                   int64_t count, RandomStream random, const at::TensorOptions& options) {
  const int64_t all = family.observed.size(0);
  const Tensor chosen = count < all ? random.below(all, {count}) : at::arange(all);
  return {.readout = &readout,
          .points = upload(family.observed_at.index_select(0, chosen), options),
          .root_weight = (weight * 2 / chosen.size(0)).sqrt().to(options),
          .handed = upload(family.observed.index_select(0, chosen), options).unsqueeze(0)};
}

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
        draw_points(Place(problem_, problem_.families[k]), count, random.child(k));
    families.push_back({.readout = &readouts_[k],
                        .points = upload(points, options_),
                        .root_weight = (weights_[k] * 2 / counts[k]).sqrt().to(options_)});
    if (handover_ && problem_.families[k].role == Role::initial) {
      families.back().handed = handover_(k, families.back().points).unsqueeze(0);
    }
    if (pool == 1) continue;
    families.back() = among_largest(families.back(), counts[k], Weights(network_, theta),
                                    random.child(k).child("choice"));
  }
  return support_of(network_, std::move(families));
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
