#include "pinn/pinn_objective.hpp"

#include <algorithm>

#include "core/team.hpp"
#include "pinn/sampling.hpp"

namespace residua {
namespace {

/// Gives the causal factors of a batch block by block. They depend on earlier times only, so each
/// block can be run backwards while it is still in the cache.
class CausalSweep {
 public:
  /// For E equations at n points.
  CausalSweep(const CausalWeighting& rule, int64_t equations, int64_t n, at::TensorOptions options)
      : tolerance_(rule.tolerance),
        chunk_(n / rule.chunks),
        squares_(at::zeros({equations, rule.chunks, chunk_}, options)),
        means_(at::zeros({equations, 1 + rule.chunks}, options)) {}

  /// The factor c of each of the next points, from their squared residuals. Shapes: [E, m] -> [m].
  Tensor next(const Tensor& squares) {
    const int64_t count = squares.size(1);
    const int64_t first = std::exchange(seen_, seen_ + count);
    const int64_t begin = first / chunk_;
    const int64_t end = (seen_ - 1) / chunk_ + 1;
    squares_.flatten(1).narrow(1, first, count).copy_(squares);
    // The last chunk may be incomplete, but no factor of these points depends on it.
    means_.slice(1, 1 + begin, 1 + end).copy_(squares_.slice(1, begin, end).mean(2));
    const Tensor factors = (means_.cumsum(1).slice(1, begin, end).amax(0) * -tolerance_).exp();
    return factors.unsqueeze(1).expand({-1, chunk_}).flatten().narrow(0, first % chunk_, count);
  }

 private:
  double tolerance_;
  int64_t chunk_;
  int64_t seen_ = 0;
  Tensor squares_;
  Tensor means_;  ///< A zero, then each chunk's.
};

}  // namespace

PinnObjective::PinnObjective(const Problem& problem, const Network& network, const BatchRule& rule,
                             at::TensorOptions options, const Handover& handover)
    : problem_(problem), network_(network), rule_(rule), options_(options) {
  const std::vector<Family>& families = problem.families;
  for (int64_t first = families_outside(), end = first; first < std::ssize(families); first = end) {
    std::vector<Expression> residuals;
    for (; end < std::ssize(families) && have_same_points(families[first], families[end]); ++end) {
      residuals.push_back(families[end].residual);
    }
    groups_.push_back({first, end - first, Readout(residuals, problem.parameters)});
    if (families[first].role == Role::equation) continue;
    Points& nodes = groups_.back().nodes.emplace(nodes_of(families[first]));
    if (!handover || families[first].role != Role::initial) continue;
    std::vector<Tensor> handed;
    for (int64_t k = first; k < end; ++k) handed.push_back(handover(k, nodes.at));
    nodes.handed = at::stack(handed);
  }
}

int64_t PinnObjective::equations() const {
  return std::ranges::count(problem_.families, Role::equation, &Family::role);
}

int64_t PinnObjective::families_outside() const { return rule_.physics ? 0 : equations(); }

PinnObjective::Points PinnObjective::nodes_of(const Family& family) const {
  if (family.role == Role::data) {
    const int64_t n = family.observed.size(0);
    return {.at = upload(family.observed_at, options_),
            .shares = at::full({n}, 1.0 / n, options_),
            .handed = upload(family.observed.unsqueeze(0), options_)};
  }
  std::vector<Tensor> nodes;
  std::vector<Tensor> shares;
  for (const Side& side : family.sides) {
    nodes.push_back(side_nodes(problem_, side, rule_.min_nodes, family.where));
    const int64_t count = nodes.back().size(0);
    shares.push_back(at::ones({count}, at::kDouble) / (family.sums_sides ? count : 1));
  }
  const Tensor all = at::cat(shares);
  return {.at = upload(at::cat(nodes), options_),
          .shares = upload(family.sums_sides ? all : all / all.size(0), options_)};
}

void PinnObjective::draw(const RandomStream& random) {
  for (Group& group : groups_) {
    RandomStream stream = random.child(group.first);
    if (!group.nodes) {
      const int64_t n = rule_.interior;
      const Tensor points = draw_points_in_time_order(problem_.axes, n, stream);
      group.batch = {.at = upload(Place(problem_).mapped(points), options_),
                     .shares = at::full({n}, 1.0 / n, options_)};
      continue;
    }
    const int64_t all = group.nodes->at.size(0);
    const int64_t n = rule_.conditions;
    if (n == 0 || n >= all) {
      group.batch = *group.nodes;
      continue;
    }
    const Tensor chosen = upload(stream.below(all, {n}), options_.dtype(at::kLong));
    group.batch = {.at = group.nodes->at.index_select(0, chosen),
                   .shares = group.nodes->shares.index_select(0, chosen) * (1.0 * all / n),
                   .chosen = chosen};
    if (group.nodes->handed.defined()) {
      group.batch.handed = group.nodes->handed.index_select(1, chosen);
    }
  }
}

const Tensor& PinnObjective::points(int64_t family) const {
  for (const Group& group : groups_) {
    if (family >= group.first && family < group.first + group.count) return group.batch.at;
  }
  throw std::out_of_range("family " + std::to_string(family) + " is not in the objective");
}

Tensor PinnObjective::accumulate(const Group& group, const Points& batch, const Weights& weights,
                                 const Tensor& w, const std::vector<Tensor>& multipliers,
                                 const Tensor& sum) const {
  const Team& team = current_team();
  const int64_t n = batch.at.size(0);
  const int64_t block =
      block_points(weights, group.readout.shape(), (n + team.size() - 1) / team.size());
  const int64_t lanes = lanes_for(weights.flat());
  std::optional<CausalSweep> causal;
  if (!group.nodes && rule_.causal) causal.emplace(*rule_.causal, group.count, n, options_);

  Tensor lambda;  // [count, n]
  if (group.nodes && !multipliers.empty()) {
    lambda = at::stack(at::TensorList(multipliers).slice(group.first, group.count));
    if (batch.chosen.defined()) lambda = lambda.index_select(1, batch.chosen);
  }

  const Tensor twice_w = (2 * w.narrow(0, group.first, group.count)).to(options_).unsqueeze(1);
  Tensor losses = at::zeros({group.count}, w.options());
  LaneSums sums(sum, lanes);
  const int64_t round = team.size() * lanes * block;
  for (int64_t start = 0; start < n; start += round) {
    // Each lane of each member takes one block forwards, and then the same block backwards.
    const int64_t in_round = std::min(round, n - start);
    const Team::Share own = team.share_of(in_round);
    const auto own_of = [&](const Tensor& x, int dim) {
      return x.narrow(dim, start + own.first, own.count);
    };
    const auto causal_factors = [&](const Tensor& squares) {
      return causal->next(team.joined(squares, in_round)).narrow(0, own.first, own.count);
    };
    if (own.count == 0) {
      if (causal) causal_factors(at::zeros({group.count, 0}, options_));
      continue;
    }
    std::vector<Tensor> parts = own_of(batch.at, 0).split(block);
    std::vector<std::optional<Readout::Trace>> traces(parts.size());
    for_blocks(std::ssize(parts), lanes, [&](int64_t k, int64_t /*lane*/) {
      parts[k] = traces[k].emplace(group.readout.trace(weights, parts[k])).values;
    });
    Tensor r = at::cat(parts, 1);
    if (batch.handed.defined()) r = r - own_of(batch.handed, 1);
    const Tensor squares = r * r;
    Tensor shares = own_of(batch.shares, 0);
    if (causal) shares = shares * causal_factors(squares);
    // L_k = sum_i share_i r_ki^2, so the gradient is that of sum_ki (2 w_k share_i r_ki) r_ki.
    losses += (squares * shares).sum(1, /*keepdim=*/false, at::kDouble);
    if (!sum.defined()) continue;
    const Tensor mix = twice_w * shares * r;
    if (lambda.defined()) mix.addcmul_(shares, own_of(lambda, 1));
    parts = mix.split(block, 1);
    for_blocks(std::ssize(parts), lanes, [&](int64_t k, int64_t lane) {
      group.readout.add_gradient(*traces[k], parts[k], sums.of(lane));
    });
  }
  sums.gather();
  return losses;
}

Replayed::Tensors PinnObjective::evaluate_share(const Replayed::Tensors& inputs,
                                                const std::vector<Tensor>& multipliers) const {
  auto next = inputs.begin();
  const Weights network(network_, *next++);
  const Tensor& weights = *next++;
  const Tensor sum = at::zeros_like(inputs.front());
  const Tensor losses = at::zeros_like(weights);
  for (const Group& group : groups_) {
    Points batch = group.batch;
    for (Tensor* part : {&batch.at, &batch.shares, &batch.handed}) {
      if (part->defined()) *part = *next++;
    }
    losses.narrow(0, group.first, group.count)
        .copy_(accumulate(group, batch, network, weights, multipliers, sum));
  }
  return {losses, network.pull(sum)};
}

Evaluation PinnObjective::evaluate(const Tensor& theta, const Tensor& weights,
                                   const std::vector<Tensor>& multipliers) const {
  Replayed::Tensors inputs{theta, weights};
  for (const Group& group : groups_) {
    for (const Tensor& part : {group.batch.at, group.batch.shares, group.batch.handed}) {
      if (part.defined()) inputs.push_back(part);
    }
  }
  const Team& team = current_team();
  const auto share = [&](const Replayed::Tensors& x) { return evaluate_share(x, multipliers); };
  // Causal factors pass between the members in mid-pass.
  const bool is_one_graph = multipliers.empty() && (team.size() == 1 || !rule_.causal);
  const Replayed::Tensors results = is_one_graph ? graph_(inputs, share) : share(inputs);
  for (const Tensor& result : results) team.sum(result);
  return {.losses = results[0], .gradient = results[1]};
}

Tensor PinnObjective::losses(const Tensor& theta, const Tensor& weights) const {
  const Weights network(network_, theta);
  Tensor losses = at::zeros_like(weights);
  for (const Group& group : groups_) {
    losses.narrow(0, group.first, group.count)
        .copy_(accumulate(group, group.batch, network, weights, {}, {}));
  }
  current_team().sum(losses);
  return losses;
}

FamilyEvaluation PinnObjective::by_family(const Tensor& theta) const {
  const Weights network(network_, theta);
  const int64_t count = std::ssize(problem_.families);
  const Tensor alone = at::eye(count, options_.dtype(at::kDouble));
  const Tensor losses = at::zeros({count}, alone.options());
  const Tensor gradients = at::zeros({count, theta.size(0)}, options_);
  for (const Group& group : groups_) {
    for (int64_t k = group.first; k < group.first + group.count; ++k) {
      losses[k].copy_(
          accumulate(group, group.batch, network, alone[k], {}, gradients[k])[k - group.first]);
      gradients[k].copy_(network.pull(gradients[k]));
    }
  }
  current_team().sum(losses);
  current_team().sum(gradients);
  return {.losses = losses, .gradients = gradients};
}

std::vector<Tensor> PinnObjective::fixed_residuals(const Tensor& theta) const {
  const Weights network(network_, theta);
  std::vector<Tensor> residuals(problem_.families.size(), at::zeros({0}, options_));
  for (const Group& group : groups_) {
    if (!group.nodes) continue;
    Tensor r = group.readout.values(network, group.nodes->at);
    if (group.nodes->handed.defined()) r = r - group.nodes->handed;
    std::ranges::copy(r.unbind(), residuals.begin() + group.first);
  }
  return residuals;
}

}  // namespace residua
