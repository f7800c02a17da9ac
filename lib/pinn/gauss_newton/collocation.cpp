#include "pinn/gauss_newton/collocation.hpp"

#include <algorithm>
#include <cmath>

#include "equation/probe.hpp"
#include "pinn/sampling.hpp"

namespace residua {
namespace {

constexpr int64_t response_probes = 256;
/// Rows are chosen from this many times as many.
constexpr int64_t pool_factor = 4;

/// Whether a residual's slope vanishes on its sides, though not inside the domain.
bool is_met_by_transform(const Family& family, const Problem& problem) {
  if (family.sides.empty()) return false;
  const FieldValues any = [](const Derivative& /*derivative*/, const Tensor& points) {
    return at::linspace(0.1, 0.9, points.size(0), at::kDouble);
  };
  return std::ranges::all_of(family.residual.derivatives(), [&](const Derivative& derivative) {
    const Expression slope = family.residual.partial(derivative);
    const auto on = [&](const std::vector<Side>& sides) {
      return root_mean_square(
          values_at(slope, problem.parameters, probe_points(problem, sides), any));
    };
    return slope.names_coordinates() && on(family.sides) <= 1e-10 * on({});
  });
}

Expression squared_response(const Family& family, const Problem& problem) {
  if (is_met_by_transform(family, problem)) return 0;
  std::vector<double> wavenumbers;
  wavenumbers.reserve(problem.axes.size());
  for (const Axis& axis : problem.axes) wavenumbers.push_back(2 / (axis.max - axis.min));
  Expression sum = 0;
  for (const Derivative& d : family.residual.derivatives()) {
    if (d.field >= std::ssize(problem.fields)) continue;
    sum = sum + power(family.residual.partial(d) * raised(wavenumbers, d.orders), 2);
  }
  return sum;
}

/// `count` points with these odds, evenly along their order, and how many points of the pool each
/// stands for on average, over how many all do. Shapes: [pool] -> [count], [count].
std::pair<Tensor, Tensor> resampled(const Tensor& odds, int64_t count, RandomStream random) {
  const Tensor sums = odds.cumsum(0);
  const Tensor marks = (at::arange(count, odds.options()) + random.uniform()) * (sums[-1] / count);
  const Tensor chosen = at::searchsorted(sums, marks).clamp_max(odds.size(0) - 1);
  return {chosen, odds.mean() / odds.index_select(0, chosen)};
}

}  // namespace

Collocation::Collocation(const SplitProblem& split, const std::vector<ThinLayer>& layers,
                         const Network& network, Handover handover, at::Device device)
    : problem_(split.problem),
      network_(network),
      handover_(std::move(handover)),
      options_(at::device(device).dtype(at::kDouble)) {
  const Problem& problem = split.problem;
  const std::vector<Family>& families = problem.families;
  const auto locus_of = [&](int64_t k) { return split.loci.empty() ? nullptr : split.loci[k]; };
  for (int64_t first = 0, end = 0; first < std::ssize(families); first = end) {
    const Family& leader = families[first];
    std::vector<Expression> residuals;
    std::vector<Expression> responses;
    for (; end < std::ssize(families) && have_same_points(leader, families[end]) &&
           locus_of(end) == locus_of(first);
         ++end) {
      residuals.push_back(families[end].residual);
      responses.push_back(squared_response(families[end], problem));
    }
    PointSource source(Place(problem, leader), locus_of(first), layers);
    const Tensor probes = leader.role == Role::data ? leader.observed_at : source.probes();
    groups_.push_back({.first = first,
                       .count = end - first,
                       .residuals = Readout(residuals, problem.parameters),
                       .squared_responses = Readout(responses, problem.parameters),
                       .probes = upload(probes.slice(0, 0, response_probes), options_),
                       .source = std::move(source)});
  }
}

int64_t Collocation::points_for(const Group& group, int64_t rows) const {
  const Family& family = problem_.families[group.first];
  if (family.role == Role::data) return std::min(family.observed.size(0), 2 * rows);
  if (family.role != Role::equation && problem_.axes.size() == 1)
    return std::max<int64_t>(1, std::ssize(family.sides));
  // Conditions share a part of the rows by the number of sides on which they hold. An
  // interface counts as one.
  const auto faces = [](const Family& one) {
    if (one.role == Role::boundary && one.sides.empty()) return 1.0;
    return one.role == Role::initial ? 2.0 : one.sides.size();
  };
  double all_faces = 0;
  for (const Family& other : problem_.families) all_faces += faces(other);
  const bool has_conditions = problem_.axes.size() > 1 && all_faces > 0;
  const double conditions = !has_conditions ? 0 : problem_.axes.size() == 2 ? 0.2 : 0.25;
  // Half of the equations' rows go to the regions by their sizes, and half in equal parts.
  const auto regions = std::ranges::count_if(groups_, [&](const Group& other) {
    return problem_.families[other.first].role == Role::equation;
  });
  const double share = (group.source.share() + 1.0 / regions) / 2;
  const double points = family.role == Role::equation
                            ? (1 - conditions) * rows * share / group.count
                            : conditions * rows * faces(family) / all_faces;
  return (std::max<int64_t>(std::llround(points), 16) + 7) / 8 * 8;
}

std::pair<Rows, Tensor> Collocation::candidates(const Group& group, int64_t count,
                                                RandomStream random) const {
  const Family& family = problem_.families[group.first];
  Rows rows{.readout = &group.residuals, .points = {}, .root_weight = {}};
  if (family.role == Role::data) {
    const int64_t all = family.observed.size(0);
    const Tensor chosen =
        count < all ? random.permutation(all).narrow(0, 0, count) : at::arange(all);
    rows.points = upload(family.observed_at.index_select(0, chosen), options_);
    rows.handed = upload(family.observed.index_select(0, chosen), options_).unsqueeze(0);
    rows.root_weight = at::ones({chosen.size(0)}, options_);
    return {rows, rows.points};
  }
  const PointSource::Sample sample = group.source.draw(count, random);
  const Tensor& volumes = sample.volumes;
  rows.points = upload(sample.points, options_);
  // Where points crowd, the residual has a short scale and causes little error. So it counts by the
  // size of its cell once more, as in a finite element's estimate, or a singularity would drown
  // all.
  rows.root_weight = upload(volumes * volumes.clamp_max(1), options_);
  if (handover_ && family.role == Role::initial) {
    std::vector<Tensor> handed;
    handed.reserve(group.count);
    for (int64_t k = 0; k < group.count; ++k) {
      handed.push_back(handover_(group.first + k, rows.points));
    }
    rows.handed = at::stack(handed);
  }
  return {rows, sample.origins.defined() ? upload(sample.origins, options_) : rows.points};
}

Collocation::Draw Collocation::draw(const Tensor& theta, const Tensor& w, int64_t rows,
                                    const RandomStream& random) const {
  const Weights weights(network_, theta);
  std::vector<Rows> parts;
  std::vector<Tensor> mean_squares;
  std::vector<Tensor> not_finite;
  std::vector<int64_t> counts;
  std::vector<Tensor> points;
  for (const Group& group : groups_) {
    const Family& family = problem_.families[group.first];
    const int64_t count = points_for(group, rows);
    // No observation is preferred for its residual, which may be noise.
    const bool is_chosen =
        family.role == Role::equation || (family.role != Role::data && problem_.axes.size() > 1);
    const RandomStream stream = random.child(group.first);
    auto [pool, origins] = candidates(group, is_chosen ? pool_factor * count : count, stream);
    const Tensor raw = pool.misfits(weights).square();  // [E, pool]
    const Tensor squares = raw.nan_to_num(0, 0, 0);
    const Tensor is_finite = raw < INFINITY;
    const Tensor volumes = pool.root_weight;
    mean_squares.push_back((squares * volumes).mean(1));
    not_finite.push_back((is_finite.logical_not() * volumes).mean(1));
    counts.insert(counts.end(), group.count, count);

    const Tensor own = w.narrow(0, group.first, group.count).unsqueeze(1);
    if (!is_chosen) {
      pool.root_weight = (own / count).sqrt();
      parts.push_back(std::move(pool));
      points.push_back(origins);
      continue;
    }
    const Tensor size = (squares * own).sum(0).sqrt() * volumes;
    const Tensor odds = (1 + 3 * (size / size.mean()).nan_to_num(1)) * is_finite.all(0);
    const auto [chosen, stands_for] = resampled(odds, count, stream.child("choice"));
    points.push_back(origins.index_select(0, chosen));
    parts.push_back(pool.among(
        chosen,
        (own / count * (stands_for * volumes.index_select(0, chosen)).nan_to_num(0, 0, 0)).sqrt()));
  }
  return {.support = support_of(network_, parts),
          .mean_squares = at::cat(mean_squares),
          .not_finite = at::cat(not_finite),
          .counts = std::move(counts),
          .points = at::cat(points),
          .parts = std::move(parts)};
}

void Collocation::adapt(const Draw& draw, std::span<const double> points,
                        std::span<const double> masses) {
  for (Group& group : groups_) {
    const int64_t count = draw.counts[group.first];
    std::vector<double> by_point(count);
    for (int64_t row = 0; row < group.count * count; ++row) by_point[row % count] += masses[row];
    group.source.density.adapt(points.first(count * problem_.axes.size()), by_point);
    points = points.subspan(count * problem_.axes.size());
    masses = masses.subspan(group.count * count);
  }
}

Tensor Collocation::densities() const {
  std::vector<Tensor> edges;
  edges.reserve(groups_.size());
  for (const Group& group : groups_) edges.push_back(group.source.density.edges());
  return at::stack(edges);
}

void Collocation::set_densities(const Tensor& densities) {
  if (densities.size(0) != std::ssize(groups_)) return;  // A longer window has met other regions.
  for (int64_t k = 0; k < std::ssize(groups_); ++k)
    groups_[k].source.density.set_edges(densities[k]);
}

Tensor Collocation::squared_responses(const Tensor& theta) const {
  const Weights weights(network_, theta);
  std::vector<Tensor> parts;
  parts.reserve(groups_.size());
  for (const Group& group : groups_) {
    parts.push_back(
        group.squared_responses.values(weights, group.probes).nan_to_num(0, 0, 0).mean(1));
  }
  return at::cat(parts);
}

}  // namespace residua
